use mlua::LuaSerdeExt;

use super::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/themes");

fn evaluate(source: &str) -> mlua::Result<ThemeSpec> {
    let lua = mlua::Lua::new();
    let spec: ThemeSpec = lua.from_value(lua.load(source).eval()?)?;
    Ok(match spec.extends.clone() {
        Some(parent) => spec.over(&shipped_spec(&parent)),
        None => spec,
    })
}

fn shipped_spec(name: &str) -> ThemeSpec {
    evaluate(&std::fs::read_to_string(format!("{FOLDER}/{name}.lua")).unwrap()).unwrap()
}

impl Theme {
    /// One of the files in `themes/`.
    pub fn shipped(name: &str, appearance: Appearance) -> Self {
        Self::resolve(&shipped_spec(name), appearance, Arc::default())
    }
}

fn resolve(source: &str) -> Theme {
    Theme::resolve(&evaluate(source).unwrap(), Appearance::default(), Arc::default())
}

#[test]
fn a_tone_falls_back_to_its_prefix_and_follows_links_even_in_a_ring() {
    let theme = resolve(
        "return { tones = { success = '#0F0', diff = { link = 'success', bold = true },
            key = { link = 'link' }, link = { link = 'key', italic = true } } }",
    );
    assert_eq!(theme.tone("diff.added.word"), Style::new().fg(Color::Rgb(0, 255, 0)).bold());
    assert_eq!(theme.tone("key"), Style::new().italic());
}

#[test]
fn a_bad_colour_is_named() {
    let error = evaluate("return { tones = { accent = { fg = '#12345' } } }").unwrap_err();
    assert!(error.to_string().contains("\"#12345\" is not a colour"), "{error}");
}

#[test]
fn a_painted_background_chooses_between_dark_and_light() {
    let theme = resolve("return { extends = 'default', tones = { background = { bg = '#ffffff' } } }");
    let light = Theme::shipped("default", Appearance { light: Some(true), ..Appearance::default() });
    assert_eq!(theme.tone("error"), light.tone("error"));
}
