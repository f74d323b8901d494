//! Choosing a model, permissions, attachments and an agent.

use super::{Stage, selected};
use crate::rig::Rig;

#[test]
fn models_permissions_and_attachments_on_dsh() {
    Stage::dsh(Rig::new(80, 24), "").in_turn(&[
        a_model_and_its_effort_are_picked_and_used,
        full_access_needs_its_whole_phrase_and_escape_changes_nothing,
        an_image_is_staged_by_path_previewed_and_removed,
    ]);
}

fn a_model_and_its_effort_are_picked_and_used(app: &Stage) {
    app.submit("/model nonesuch").wait_for("There is no model nonesuch.");
    app.wait_for("› /model nonesuch");
    app.press("ctrl-u").wait_gone("› /model");
    app.submit("/model").wait_for("also becomes the default");
    app.wait_for("current");
    app.snapshot("Models");
    app.choose("v4-pro");
    app.wait_for("Reasoning effort");
    app.choose("max");
    app.wait_for("now also the default");
    app.wait_for("deepseek-v4-pro max");
    app.turn("which model?", "");
    assert_eq!(app.model().wait_for_request("which model?")["body"]["model"], "deepseek-v4-pro");
}

fn full_access_needs_its_whole_phrase_and_escape_changes_nothing(app: &Stage) {
    let in_force = |name: &str| app.wait_until(name, |screen| screen.lines()[23].contains(name));
    app.command("Open permissions").wait_for("approval: never");
    app.snapshot("Permissions");
    app.choose("danger");
    app.wait_for("Turn the sandbox off?");
    app.submit("enable danger").wait_for("That is not the whole phrase.");
    app.press("esc").wait_for("─ Permissions ");
    app.press("ctrl-u").wait_until("the same preset", |screen| selected(screen, "◉ workspace-write"));
    app.choose("read-only");
    in_force("read-only");
    app.submit("/restart").wait_for("Restarting the agent");
    app.turn("write", r#"tool bash {"description": "Write", "command": "touch made"}"#);
    assert!(!app.path("made").exists(), "the restart before the first message kept read-only");

    app.command("Open permissions").wait_for("◉ read-only");
    app.choose("danger");
    app.wait_for("Turn the sandbox off?");
    app.submit("enable danger-full-access");
    in_force("▲ danger-full-access");
    app.submit("/permission read-only");
    in_force("read-only");
    app.submit("/permission danger-full-access");
    in_force("▲ danger-full-access");
}

fn an_image_is_staged_by_path_previewed_and_removed(app: &Stage) {
    image::RgbImage::from_pixel(4, 4, image::Rgb([200, 10, 10])).save(app.path("red.png")).unwrap();
    app.submit("/uploads").wait_for("No images are staged.");
    app.press("alt-n").wait_for("Attach an image");
    app.submit("missing.png").wait_for("✗");
    app.press("ctrl-u")
        .submit("red.png")
        .wait_until("the preview", |screen| screen.styled().contains("c80a0a"));
    app.snapshot("Attachments");
    app.press("delete").wait_for("No images are staged.");

    image::RgbImage::from_pixel(90, 200, image::Rgb([9, 9, 9])).save(app.path("tall.png")).unwrap();
    app.resize(100, 40).press("alt-n").wait_for("Attach an image");
    app.submit("tall.png").wait_until("the whole preview", |screen| {
        screen.styled().contains("090909") && screen.contains("[image: tall.png]")
    });
}

#[test]
fn what_an_agent_lacks_is_said_in_place_and_another_agent_can_be_picked() {
    let app = Stage::demo(Rig::new(80, 24).only_programs(&[]));
    for panel in ["jobs", "subagents", "skills", "tools", "mcp", "plugins", "permissions"] {
        app.submit(&format!("/{panel}")).wait_for("does not offer this. /agent starts another agent.");
        app.close();
    }
    for (slash, title) in [("/memory", "Memory"), ("/options", "Agent options")] {
        app.submit(slash).wait_for("does not offer this");
        app.snapshot(title);
        app.close();
    }
    app.submit("/agent").wait_until("the demo", |screen| selected(screen, "current"));
    app.snapshot("Agents");
    app.choose("dsh");
    app.wait_for("Install it now");
}
