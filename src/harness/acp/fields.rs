//! Lenient readers for the fields of a message.

use serde_json::Value;

/// The elements of an array; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string that is there and is not empty.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

/// A content block as text. What a terminal cannot show is named instead.
pub fn block_text(block: &Value) -> String {
    let resource = &block["resource"];
    let named = [&block["uri"], &resource["uri"], &block["mimeType"]].into_iter().find_map(text);
    match (text(&block["text"]).or_else(|| text(&resource["text"])), block["type"].as_str(), named) {
        (Some(text), ..) => text,
        (_, Some("resource_link"), Some(uri)) => format!("<{uri}>"),
        (_, Some(kind), Some(name)) => format!("[{kind}: {name}]"),
        _ => String::new(),
    }
}
