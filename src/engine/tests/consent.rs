use super::*;

const REFUSED: &str = "only a call with unattended = true";

/// What becomes of `call` in a hook, on an agent that has modes and options.
fn outcome(front_end: FrontEnd, call: &str) -> String {
    let robot = format!("{}/tests/fixtures/acp/scripted.py", env!("CARGO_MANIFEST_DIR"));
    let config = format!(
        "return {{
          agents = {{ robot = {{ command = {{ 'python3', {robot:?}, 'guarded' }} }} }},
          on = {{ ['session.opened'] = {{ rule = 'rule' }} }},
          commands = {{ rule = {{ run = function(ctx)
            local _, problem = {call}
            ctx.notify('outcome: ' .. (problem or ctx.permission))
          end }} }},
        }}"
    );
    let mut driver = Driver::start_on("robot", front_end, &config);
    let find = |driver: &Driver| {
        driver.lines.iter().find_map(|line| line.strip_prefix("notice: outcome: ")).map(str::to_owned)
    };
    driver.until("the outcome", |driver| find(driver).is_some());
    find(&driver).unwrap()
}

#[test]
fn an_unattended_hook_makes_no_choice_that_needs_consent() {
    for call in [
        "ctx.request('permissions.select', { name = 'yolo' })",
        "ctx.request('permissions.select', { name = 'YOLO' })",
        "ctx.request('options.set', { id = 'mode', value = 'yolo' })",
        "ctx.request('options.set', { id = 'sandbox', value = 'none' })",
        "ctx.request('command.run', { line = '/permission yolo' })",
        "ctx.send ' /permission yolo'",
    ] {
        let outcome = outcome(FrontEnd::Print, call);
        assert!(outcome.contains(REFUSED), "{call}: {outcome}");
    }
}

#[test]
fn a_hook_tightens_freely_and_loosens_if_it_says_so_or_is_watched() {
    let select = |args| format!("ctx.request('permissions.select', {{ {args} }})");
    assert_eq!(outcome(FrontEnd::Print, &select("name = 'plan'")), "plan");
    assert_eq!(outcome(FrontEnd::Print, &select("name = 'yolo', unattended = true")), "yolo");
    assert_eq!(outcome(FrontEnd::Screen, &select("name = 'yolo'")), "yolo");
    assert_eq!(outcome(FrontEnd::Print, "ctx.request('options.set', { id = 'fast', value = true })"), "ask");
}
