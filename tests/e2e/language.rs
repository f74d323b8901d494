//! The Chinese interface: that it is complete, and that it is chosen by the locale or the setting.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use insta::assert_snapshot;
use regex::Regex;

use crate::authors::REPOSITORY;
use crate::key_reference::document;
use crate::rig::Rig;

/// Where the full screen's words come from.
const INTERFACE: [&str; 5] = ["lua", "src/app", "src/render", "src/engine", "src/harness/dsh"];
/// They look like interface text, but are names, code, or words of dsh's that dtui looks for.
const UNTRANSLATED: &[&str] = &[
    "Claude Code",
    "Codex",
    "DeepSeek Harness",
    "DeerFlow",
    "Error",
    "Gemini CLI",
    "Index:",
    "OpenCode",
    "Option::is_none",
    "Self",
    "Shell",
    "The command keeps running",
    "Windows_NT",
    "npm install -g ",
];

fn chinese() -> BTreeMap<String, String> {
    mlua::Lua::new().load(Path::new(REPOSITORY).join("lua/strings/zh.lua")).eval().unwrap()
}

/// Each string literal under `folder`, with `%s` for Rust's placeholders, and whether it is meant to be read.
fn literals(folder: &str) -> Vec<(String, bool)> {
    let regex = |pattern| Regex::new(pattern).unwrap();
    let lua = regex(r#"--.*|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'"#);
    let rust = regex(r#"//.*|'(?:[^'\\]|\\.)'|"((?:[^"\\]|\\(?s:.))*)""#);
    let (placeholder, continued) = (regex(r"\{[\w:#?.]*\}"), regex(r"\\\n\s*"));
    let prose = regex(r"^([A-Z][a-z]|A |/?%s [a-z]+( |$))");
    // A call that translates, a command's hint, or the label beside a command's name.
    let translated =
        regex(r#"(ui\.t|translate|theme\.format|badge|hint =|\("(approval|question|ask)\.\w+",)[\s(]+$"#);

    let mut found = Vec::new();
    for file in ignore::Walk::new(Path::new(REPOSITORY).join(folder)) {
        let path = file.unwrap().into_path();
        let name = path.strip_prefix(REPOSITORY).unwrap().to_str().unwrap();
        let is_rust = name.ends_with(".rs");
        // `--doctor` and the mistakes in a config are reported in English.
        let skipped =
            ["tests", "lua/strings", "dsh/check.rs", "theme/color.rs"].iter().any(|part| name.contains(part));
        if skipped || !(is_rust || name.ends_with(".lua")) {
            continue;
        }
        let source = fs::read_to_string(&path).unwrap();
        let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for literal in if is_rust { &rust } else { &lua }.captures_iter(source) {
            let Some(inside) = literal.get(1).or(literal.get(2)) else { continue };
            let text = continued.replace_all(inside.as_str(), "").replace("\\\"", "\"").replace("\\n", "\n");
            let text = if is_rust { placeholder.replace_all(&text, "%s").into_owned() } else { text };
            let is_read = prose.is_match(&text) || translated.is_match(&source[..inside.start() - 1]);
            found.push((text, is_read));
        }
    }
    found
}

/// What `/help` makes of the names of key contexts, and of commands that have no title.
fn help_words() -> BTreeSet<String> {
    let words = |name: &str| {
        let last = name.rsplit('.').next().unwrap().replace('_', " ");
        last[..1].to_uppercase() + &last[1..]
    };
    let mut found = BTreeSet::new();
    for document in ["default", "emacs", "vim"].map(document) {
        for (context, bound) in document.keymap.bindings() {
            let name = &bound.binding.command;
            found.insert(words(context));
            found.extend(document.commands[name].title.is_none().then(|| words(name)));
        }
    }
    found
}

#[test]
fn every_interface_string_has_a_translation_with_the_same_placeholders() {
    let chinese = chinese();
    let read = INTERFACE.into_iter().flat_map(literals).filter(|(_, is_read)| *is_read);
    let mut wanted: BTreeSet<_> = read.map(|(text, _)| text).chain(help_words()).collect();
    let spoken = dtui::render::theme::GLYPHS.iter().map(|(.., spoken)| *spoken);
    wanted.extend(spoken.filter(|word| word.starts_with(char::is_alphabetic)).map(String::from));

    let has_none = |text: &&String| !chinese.contains_key(*text) && !UNTRANSLATED.contains(&text.as_str());
    let missing: Vec<_> = wanted.iter().filter(has_none).collect();
    let anywhere: BTreeSet<_> =
        ["lua", "src"].into_iter().flat_map(literals).map(|(text, _)| text.to_lowercase()).collect();
    let unused: Vec<_> = chinese
        .keys()
        .filter(|text| !wanted.contains(*text) && !anywhere.contains(&text.to_lowercase()))
        .collect();
    assert!(
        missing.is_empty() && unused.is_empty(),
        "zh.lua lacks {missing:#?}, and need not have {unused:#?}"
    );

    let placeholder = Regex::new("%.?").unwrap();
    let placeholders = |text| placeholder.find_iter(text).map(|found| found.as_str()).collect::<Vec<_>>();
    for (english, translated) in &chinese {
        assert_eq!(placeholders(english), placeholders(translated), "{english}");
    }
}

#[test]
fn a_chinese_locale_translates_cards_approvals_and_errors() {
    let app = Rig::new(80, 24).env("LANG", "zh_CN.UTF-8").demo();
    app.wait_for("今天想做点什么？");
    app.submit("approve").wait_for("运行这条命令吗？");
    app.wait_gone("停止输入后即可作答");
    app.press("y").wait_for("You allowed it.");
    app.wait_for("就绪");
    assert_snapshot!(app.submit("/layout nine").wait_for("没有布局"));
}

#[test]
fn the_setting_overrules_the_locale_and_applies_when_it_is_saved() {
    let app = Rig::new(80, 24).env("LC_ALL", "zh_CN.UTF-8").config("return { language = 'en' }").demo();
    app.wait_for("Ask anything");
    app.save("init.lua", "return { language = 'zh', strings = { zh = { Ready = '待命' } } }");
    app.wait_for("输入问题");
    app.wait_for("待命");
    app.press("ctrl-p").wait_for("查找命令");
    app.type_text("主题").wait_for("更换主题");
}
