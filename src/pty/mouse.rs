//! xterm's mouse reports.

use alacritty_terminal::term::TermMode;

use crate::terminal::{KeyModifiers, MouseButton, MouseEvent, MouseEventKind};

const NO_BUTTON: u32 = 3;
const MOVING: u32 = 32;

/// The report of `event`, whose position is within the pane. `None` if the program did not ask for its kind,
/// or its encoding cannot reach that far.
pub fn encode(event: MouseEvent, mode: TermMode) -> Option<Vec<u8>> {
    let number = |button| match button {
        MouseButton::Left => 0,
        MouseButton::Middle => 1,
        MouseButton::Right => 2,
    };
    let sgr = mode.contains(TermMode::SGR_MOUSE);
    let (button, needs) = match event.kind {
        MouseEventKind::Up(_) if !sgr => (NO_BUTTON, TermMode::MOUSE_MODE),
        MouseEventKind::Down(button) | MouseEventKind::Up(button) => (number(button), TermMode::MOUSE_MODE),
        MouseEventKind::Drag(button) => {
            (MOVING + number(button), TermMode::MOUSE_DRAG | TermMode::MOUSE_MOTION)
        }
        MouseEventKind::Moved => (MOVING + NO_BUTTON, TermMode::MOUSE_MOTION),
        MouseEventKind::ScrollUp => (64, TermMode::MOUSE_MODE),
        MouseEventKind::ScrollDown => (65, TermMode::MOUSE_MODE),
        MouseEventKind::ScrollLeft => (66, TermMode::MOUSE_MODE),
        MouseEventKind::ScrollRight => (67, TermMode::MOUSE_MODE),
    };
    if !mode.intersects(needs) {
        return None;
    }
    let modifiers = [(KeyModifiers::SHIFT, 4), (KeyModifiers::ALT, 8), (KeyModifiers::CONTROL, 16)];
    let held: u32 = modifiers.iter().filter(|(key, _)| event.modifiers.contains(*key)).map(|bit| bit.1).sum();
    let [button, column, row] = [button + held, u32::from(event.column) + 1, u32::from(event.row) + 1];
    if sgr {
        let end = if matches!(event.kind, MouseEventKind::Up(_)) { 'm' } else { 'M' };
        return Some(format!("\x1b[<{button};{column};{row}{end}").into_bytes());
    }
    let mut report = b"\x1b[M".to_vec();
    for value in [button + 32, column + 32, row + 32] {
        match mode.contains(TermMode::UTF8_MOUSE) {
            true => report.extend(char::from_u32(value).filter(|_| value < 0x800)?.to_string().bytes()),
            false => report.push(value.try_into().ok()?),
        }
    }
    Some(report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_gets_only_the_reports_it_asked_for_in_its_own_encoding() {
        let at = |kind, column| MouseEvent { kind, column, row: 1, modifiers: KeyModifiers::NONE };
        let (release, drag) =
            (MouseEventKind::Up(MouseButton::Right), MouseEventKind::Drag(MouseButton::Left));
        let clicks = TermMode::MOUSE_REPORT_CLICK;
        assert_eq!(encode(at(release, 0), TermMode::default()), None);
        assert_eq!(encode(at(drag, 0), clicks), None);
        assert_eq!(encode(at(release, 0), clicks).unwrap(), b"\x1b[M#!\"");
        assert_eq!(encode(at(release, 300), clicks), None);
        assert_eq!(encode(at(release, 300), clicks | TermMode::UTF8_MOUSE).unwrap(), "\x1b[M#ō\"".as_bytes());
        assert_eq!(encode(at(release, 300), clicks | TermMode::SGR_MOUSE).unwrap(), b"\x1b[<2;301;2m");
        assert_eq!(
            encode(at(drag, 4), TermMode::MOUSE_DRAG | TermMode::SGR_MOUSE).unwrap(),
            b"\x1b[<32;5;2M"
        );
    }
}
