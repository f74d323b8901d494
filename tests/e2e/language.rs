//! The Chinese interface: that it is complete, and that it is chosen by the locale or the setting.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use insta::assert_snapshot;
use regex::Regex;

use crate::authors::REPOSITORY;
use crate::key_reference::document;
use crate::rig::Rig;

/// Where all prose is for the full screen.
const INTERFACE: [&str; 5] = ["lua", "src/app", "src/render", "src/engine", "src/harness/dsh"];
/// These pass words in variables to a call that translates.
const INDIRECT: [&str; 7] = [
    "src/app/asks/choices.rs",
    "src/app/asks/draw.rs",
    "src/app/panes/draw.rs",
    "src/app/presence.rs",
    "src/render/diff/mod.rs",
    "src/render/transcript/draw.rs",
    "src/terminal/windows/detach.rs",
];
/// They look like interface text, but are names, code, or words of dsh's that dtui looks for.
const UNTRANSLATED: &[&str] = &[
    "Claude Code",
    "Codex",
    "DeepSeek Harness",
    "DeerFlow",
    "Error",
    "Error: ",
    "Gemini CLI",
    "Index:",
    "Merge branch '%s'",
    "OpenCode",
    "Option::is_none",
    "Plan approved",
    "Self",
    "Shell",
    "Signature: 8a477f597d28d172789f06886806bc55",
    "The command keeps running in the background.",
    "The user chose to keep planning",
    "Text::is_empty",
    "Vec::is_empty",
    "Windows_NT",
    "npm install -g ",
];

fn chinese() -> BTreeMap<String, String> {
    mlua::Lua::new().load(Path::new(REPOSITORY).join("lua/strings/zh.lua")).eval().unwrap()
}

struct Literal {
    /// With `%s` for Rust's placeholders.
    text: String,
    file: String,
    /// Whether it stands in a call that translates.
    is_translated: bool,
    /// Whether it looks like a message of the full screen's.
    is_prose: bool,
}

/// Each string literal under `folder`.
fn literals(folder: &str) -> Vec<Literal> {
    let regex = |pattern| Regex::new(pattern).unwrap();
    let lua = regex(r#"--.*|"((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'"#);
    let rust = regex(r#"//.*|'(?:[^'\\]|\\.)'|"((?:[^"\\]|\\(?s:.))*)""#);
    let (placeholder, continued) = (regex(r"\{[\w:#?.]*\}"), regex(r"\\\n\s*"));
    let prose = regex(r"^([A-Z][a-z]|A |/?%s [a-z]+( |$))");
    // A call that translates, a command's title or hint, or the label beside a command's name.
    let translated = regex(
        r#"(\btr!|ui\.t|translate|theme\.format|badge|with_key|\.title|\.hint|hint =|\("(approval|question|ask)\.\w+",)[\s(]+$"#,
    );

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
            let is_translated = translated.is_match(&source[..inside.start() - 1]);
            let is_prose = prose.is_match(&text) && INTERFACE.iter().any(|folder| name.starts_with(folder));
            found.push(Literal { text, file: name.to_owned(), is_translated, is_prose });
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
    let literals: Vec<_> = ["lua", "src"].into_iter().flat_map(literals).collect();
    let mut looked_up = help_words();
    // Panels look these up when dsh reports them: the shares of the context, and the state of a subagent.
    looked_up.extend(["System", "Messages", "finished"].map(String::from));
    let spoken = dtui::render::theme::GLYPHS.iter().map(|(.., spoken)| *spoken);
    looked_up.extend(spoken.filter(|word| word.starts_with(char::is_alphabetic)).map(String::from));
    let mut wanted = looked_up.clone();
    let mut left_in_english = Vec::new();
    for Literal { text, file, is_translated, is_prose } in literals {
        if is_translated || is_prose {
            wanted.insert(text.clone());
        }
        // The document translates Lua's titles, and its tables of words go to `ui.t`.
        if is_translated || file.ends_with(".lua") || INDIRECT.contains(&file.as_str()) {
            looked_up.insert(text);
        } else if text.contains(' ') && chinese.contains_key(&text) && !file.starts_with("src/cli") {
            left_in_english.push(format!("{file}: {text}"));
        }
    }

    let has_none = |text: &&String| !chinese.contains_key(*text) && !UNTRANSLATED.contains(&text.as_str());
    let missing: Vec<_> = wanted.iter().filter(has_none).collect();
    let unused: Vec<_> = chinese.keys().filter(|text| !looked_up.contains(*text)).collect();
    assert!(
        missing.is_empty() && unused.is_empty() && left_in_english.is_empty(),
        "zh.lua lacks {missing:#?}, and need not have {unused:#?}. These need `tr!`: {left_in_english:#?}"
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
fn what_the_harness_reports_is_in_chinese_on_the_screen_and_in_english_for_scripts() {
    let config = "return { agent = 'lost', agents = { lost = { command = { 'no-such-agent' } } } }";
    let rig = Rig::new(100, 24).env("LANG", "zh_CN.UTF-8").config(config);
    rig.start(&[]).wait_for("找不到程序“no-such-agent”");
    let printed = rig.run(&["--print", "hello"]);
    assert!(printed.stderr.contains("Cannot find the program \"no-such-agent\""), "{}", printed.stderr);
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
