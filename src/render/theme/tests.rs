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

fn shipped_names() -> Vec<String> {
    let files = std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path());
    files.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

/// The ratio of WCAG 2, unless one of the colours is the terminal's to define.
fn contrast(ink: Color, ground: Color) -> Option<f32> {
    let (ink, ground) = (color::luminance(color::channels(ink)?), color::luminance(color::channels(ground)?));
    Some((ink.max(ground) + 0.05) / (ink.min(ground) + 0.05))
}

/// Each pair of a tone and what it is drawn on whose contrast is less than `least`.
fn faint_tones(theme: &Theme, terminal: Style, least: f32) -> Vec<String> {
    let grounds = ["text", "selection", "user", "diff.added", "diff.removed"];
    let pairs = grounds.into_iter().flat_map(|ground| tone_names().map(move |tone| (tone, ground)));
    let faint = pairs.filter_map(|(tone, ground)| {
        let style =
            ["background", ground, tone].iter().fold(terminal, |under, name| under.patch(theme.tone(name)));
        let ratio = contrast(style.fg?, style.bg?)?;
        let least = if tone == "border" { 1.5 } else { least };
        (ratio < least).then(|| format!("{tone} on {ground}: {ratio:.2}"))
    });
    faint.collect()
}

const DARK_TERMINAL: Style = Style::new().fg(Color::from_u32(0xd4d4d4)).bg(Color::from_u32(0x1e1e1e));
const LIGHT_TERMINAL: Style = Style::new().fg(Color::from_u32(0x202020)).bg(Color::from_u32(0xffffff));

#[test]
fn every_shipped_theme_is_readable_on_dark_and_light_terminals() {
    let mut faults = Vec::new();
    for name in shipped_names() {
        for (light, terminal) in [(false, DARK_TERMINAL), (true, LIGHT_TERMINAL)] {
            let exact = if name == "high-contrast" { 7.0 } else { 4.5 };
            for (depth, least) in [(ColorDepth::TrueColor, exact), (ColorDepth::Ansi256, 3.0)] {
                let theme =
                    Theme::shipped(&name, Appearance { depth, light: Some(light), ..Appearance::default() });
                let faint = faint_tones(&theme, terminal, least).into_iter();
                faults.extend(faint.map(|fault| format!("{name}, {depth:?}, light {light}: {fault}")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_default_reads_on_either_terminal_before_it_has_answered_and_paints_no_background() {
    let theme = Theme::shipped("default", Appearance::default());
    assert_eq!(theme.tone("background"), Style::new());
    assert_eq!(faint_tones(&theme, DARK_TERMINAL, 4.5), [""; 0]);
    assert_eq!(faint_tones(&theme, LIGHT_TERMINAL, 3.0), [""; 0]);
    let answered = Theme::shipped("default", Appearance { light: Some(false), ..Appearance::default() });
    for first_screen in ["background", "muted", "accent", "border", "prompt", "placeholder", "key"] {
        assert_eq!(answered.tone(first_screen), theme.tone(first_screen));
    }
}

#[test]
fn no_theme_asks_for_more_colours_than_the_terminal_has_and_a_selection_always_shows() {
    for name in shipped_names() {
        for depth in [ColorDepth::None, ColorDepth::Ansi16, ColorDepth::Ansi256] {
            let theme =
                Theme::shipped(&name, Appearance { depth, light: Some(false), ..Appearance::default() });
            let mut colors =
                tone_names().flat_map(|tone| [theme.tone(tone).fg, theme.tone(tone).bg]).flatten();
            assert!(colors.all(|color| match color {
                Color::Rgb(..) => false,
                Color::Indexed(_) => depth == ColorDepth::Ansi256,
                _ => depth != ColorDepth::None,
            }));
            let selected = theme.tone("selection.text");
            assert!(selected.bg.is_some() || selected.add_modifier.contains(Modifier::REVERSED), "{name}");
        }
    }
}

#[test]
fn added_and_removed_rows_differ_at_256_colours() {
    for name in shipped_names().iter().filter(|name| *name != "no-color") {
        for light in [Some(false), Some(true)] {
            let theme = Theme::shipped(
                name,
                Appearance { depth: ColorDepth::Ansi256, light, ..Appearance::default() },
            );
            assert_ne!(theme.tone("diff.added"), theme.tone("diff.removed"), "{name}");
            for row in ["diff.added", "diff.removed"] {
                assert_ne!(theme.tone(row), theme.tone(&format!("{row}.word")), "{name}");
            }
        }
    }
}

#[test]
fn a_transparent_background_keeps_the_ink_and_the_selection() {
    let solid = Theme::shipped("ember", Appearance::default());
    let clear = Theme::shipped("ember", Appearance { transparent: true, ..Appearance::default() });
    assert_eq!(clear.tone("background"), Style { bg: None, ..solid.tone("background") });
    assert_eq!(clear.tone("selection"), solid.tone("selection"));
}

#[test]
fn reduced_motion_leaves_nothing_to_animate() {
    let theme = Theme::shipped("default", Appearance { reduced_motion: true, ..Appearance::default() });
    assert_eq!(theme.spinner(), [theme.glyph("running")]);
}

#[test]
fn no_glyph_is_widened_by_a_terminal_that_widens_ambiguous_characters() {
    let theme = Theme::shipped("default", Appearance { ambiguous_is_wide: true, ..Appearance::default() });
    for glyph in glyph_names().flat_map(|name| [theme.glyph(name), names::narrow_glyph(name)]) {
        assert!(!glyph.contains(is_ambiguous), "{glyph}");
    }
}
