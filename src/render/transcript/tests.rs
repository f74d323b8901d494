use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::*;
use crate::log::{Body, Event, Level, Live, MessageKind, Record, ToolCall, ToolStatus, TurnEnd};
use crate::render::view::Node;
use crate::render::{Appearance, Canvas, width};

struct Screen {
    transcript: Transcript,
    view: TranscriptView,
    cards: Cards,
    theme: Theme,
    buffer: Buffer,
}

fn user(text: &str) -> Event {
    Event::User { prompt: None, text: text.into(), images: Vec::new() }
}

fn answer(text: &str) -> Event {
    Event::Assistant { text: text.into(), reasoning: "".into(), usage: None }
}

fn context(source: &str, text: &str) -> Event {
    Event::Context { source: source.into(), summary: None, text: text.into() }
}

fn tool(title: &str, output: &str) -> Event {
    let (id, status) = (title.into(), ToolStatus::Done);
    Event::ToolEnded(Arc::new(ToolCall {
        id,
        title: title.into(),
        output: output.into(),
        status,
        ..ToolCall::default()
    }))
}

fn numbered(count: usize) -> Vec<Event> {
    (0..count).map(|number| answer(&format!("message {number}"))).collect()
}

impl Screen {
    fn new(width: u16, height: u16, events: &[Event]) -> Self {
        let mut screen = Self {
            transcript: Transcript::default(),
            view: TranscriptView::default(),
            cards: Cards::default(),
            theme: Theme::shipped(
                "default",
                Appearance { depth: crate::render::ColorDepth::TrueColor, ..Appearance::default() },
            ),
            buffer: Buffer::empty(Rect::new(0, 0, width, height)),
        };
        events.iter().for_each(|event| screen.transcript.apply(&Record::now(event.clone())));
        screen.draw();
        screen
    }

    fn act<T>(&mut self, action: impl FnOnce(&mut TranscriptView, Scene) -> T) -> T {
        let result = action(
            &mut self.view,
            Scene { transcript: &self.transcript, cards: &self.cards, theme: &self.theme },
        );
        self.draw();
        result
    }

    fn draw(&mut self) -> String {
        loop {
            let scene = Scene { transcript: &self.transcript, cards: &self.cards, theme: &self.theme };
            self.view.lay_out(scene, self.buffer.area);
            self.view.paint(scene, &mut self.buffer, &mut Canvas::default());
            if !self.view.wants_frame(&self.transcript) {
                break;
            }
        }
        let rows = self.buffer.content.chunks(self.buffer.area.width.into());
        let text =
            |cells: &[ratatui::buffer::Cell]| cells.iter().map(|cell| cell.symbol()).collect::<String>();
        rows.map(|cells| text(cells).trim_end().to_owned() + "\n").collect()
    }

    fn resize(&mut self, width: u16, height: u16) -> String {
        self.buffer = Buffer::empty(Rect::new(0, 0, width, height));
        self.draw()
    }

    fn find(&mut self, text: &str) -> Position {
        let screen = self.draw();
        let at =
            |(y, line): (usize, &str)| Some(Position::new(width(&line[..line.find(text)?]) as u16, y as u16));
        screen.lines().enumerate().find_map(at).unwrap_or_else(|| panic!("no {text:?} in\n{screen}"))
    }

    /// Drags from the first cell of `from` to the last of `to`.
    fn select(&mut self, from: &str, to: &str) -> String {
        let (start, mut end) = (self.find(from), self.find(to));
        end.x += width(to) as u16 - 1;
        self.act(|view, scene| {
            view.press(start);
            view.drag(scene, end);
            assert_eq!(view.release(scene), Release::Selected);
            view.selected_text(scene).unwrap()
        })
    }

    fn search(&mut self, query: &str) -> String {
        self.view.close_search();
        self.view.open_search(&self.transcript);
        self.view.search_editor().unwrap().insert(query);
        self.draw()
    }

    fn current_match(&self) -> String {
        let cells =
            self.buffer.content.iter().filter(|cell| Some(cell.bg) == self.theme.tone("match.current").bg);
        cells.map(|cell| cell.symbol()).collect()
    }
}

#[test]
fn each_kind_of_entry_has_its_look() {
    let mut screen = Screen::new(
        50,
        22,
        &[
            user("Why does it fail?"),
            context("AGENTS.md", "Be brief."),
            context("skills", "None."),
            Event::Assistant {
                text: "Let me **look**.".into(),
                reasoning: "A *race*, perhaps.".into(),
                usage: None,
            },
            tool("cargo test", "ok"),
            Event::Notice { level: Level::Warning, text: "Retrying".into() },
            Event::TurnEnded { reason: TurnEnd::Cancelled, error: None },
        ],
    );
    screen.transcript.stream(Live::Reasoning("one\n\ntwo\n\nthree\n\nfour".into()));
    insta::assert_snapshot!(screen.draw());
}

#[test]
fn the_reading_position_holds_while_output_arrives_and_following_resumes_at_the_bottom() {
    let mut screen = Screen::new(40, 10, &numbered(50));
    screen.act(|view, scene| view.scroll_pages(scene, -1));
    let before = screen.draw();
    assert!(before.contains("More below"));
    screen.transcript.stream(Live::Answer("line\n".repeat(100) + "last"));
    assert_eq!(screen.draw(), before.replace("More below", "New output"));
    screen.act(|view, scene| view.scroll_pages(scene, 1));
    screen.act(|view, scene| view.scroll(scene, 3));
    assert!(screen.draw().contains("─ New ─"));
    screen.act(|view, scene| view.scroll_pages(scene, 20));
    screen.transcript.stream(Live::Answer(" word".into()));
    assert!(screen.draw().ends_with("last word\n"));
}

#[test]
fn the_view_stays_put_when_an_answer_settles_or_older_history_arrives_or_the_size_comes_back() {
    let text = (0..2000).map(|number| format!("word{number} ")).collect::<String>();
    let mut screen = Screen::new(80, 24, &[]);
    screen.transcript.stream(Live::Answer(text.clone()));
    screen.act(|view, scene| view.scroll(scene, -101));
    let first = screen.draw();
    for (width, height) in [(22, 6), (1, 1), (13, 2)] {
        screen.resize(width, height);
    }
    assert_eq!(screen.resize(80, 24), first);
    screen.transcript.apply(&Record::now(answer(&text)));
    screen.transcript.prepend(&[Arc::new(Record::now(user("earlier")))]);
    assert!(screen.draw().lines().take(23).eq(first.lines().take(23)));
}

#[test]
fn only_what_is_near_the_view_is_laid_out_or_kept() {
    let mut events = numbered(5000);
    events.push(answer(&"a long line ".repeat(90_000)));
    let mut screen = Screen::new(80, 24, &events);
    assert!(screen.view.viewport.sheets.rows_held() < 150);
    screen.act(|view, scene| view.scroll_to_start(scene));
    assert!(screen.draw().contains("message 0"));
    for _ in 0..60 {
        screen.act(|view, scene| view.scroll_pages(scene, 8));
        assert!(screen.view.viewport.sheets.rows_held() < 3500);
    }
}

#[test]
fn the_focus_steps_through_entries_and_opens_what_is_folded() {
    let mut screen =
        Screen::new(40, 12, &[context("rules", "Be brief."), context("time", "Noon."), answer("Hi")]);
    assert!(!screen.draw().contains("Be brief."));
    for _ in 0..3 {
        screen.act(|view, scene| view.step_focus(scene, -1));
    }
    assert!(screen.draw().contains("▎▸ Context · rules"));
    assert!(screen.act(|view, scene| view.toggle_fold(scene)));
    assert!(screen.draw().contains("Be brief.") && !screen.draw().contains("Noon."));
}

#[test]
fn an_opened_card_comes_into_view_however_late_it_and_those_above_it_arrive() {
    let calls: Vec<_> = (0..9).map(|number| tool(&format!("call {number}"), "")).collect();
    let mut screen = Screen::new(40, 10, &calls);
    assert!(screen.act(|view, scene| view.toggle_fold(scene)));
    for id in 0..9 {
        let text = format!("top of {id}\n{}", "row\n".repeat(if id == 8 { 30 } else { 5 }));
        screen.cards.trees.insert(id, Arc::new(Node::Markdown(text.into())));
        screen.draw();
    }
    assert_eq!(screen.find("top of 8").y, 1);
}

#[test]
fn a_card_that_is_opened_before_its_folded_form_has_arrived_shows_its_start() {
    let calls: Vec<_> = (0..9).map(|number| tool(&format!("call {number}"), "")).collect();
    let mut screen = Screen::new(40, 10, &calls);
    assert!(screen.act(|view, scene| view.toggle_fold(scene)));
    for text in ["folded".to_owned(), format!("top\n{}", "row\n".repeat(30))] {
        screen.cards.trees.insert(8, Arc::new(Node::Markdown(text.into())));
        screen.draw();
    }
    assert!(screen.draw().contains("top"));
}

#[test]
fn a_fold_acts_on_where_the_view_has_moved_since_the_last_frame() {
    let calls: Vec<_> = (0..50).map(|number| tool(&format!("call {number}"), "")).collect();
    let mut screen = Screen::new(40, 10, &calls);
    screen.act(|view, scene| view.scroll_to_start(scene));
    screen.view.follow();
    assert!(screen.act(|view, scene| view.toggle_fold(scene)));
    assert!(screen.view.viewport.sheets.folds.card_state(49).expanded);
}

#[test]
fn clearing_hides_what_has_settled_and_revealing_brings_it_back() {
    let mut screen = Screen::new(40, 8, &[tool("ls", "")]);
    screen.transcript.stream(Live::Answer("still going".into()));
    screen.view.clear(&screen.transcript);
    assert_eq!(screen.draw().trim(), "still going");
    screen.act(|view, scene| view.reveal(scene, 0));
    assert!(screen.draw().contains("▎✓ ls"));
}

#[test]
fn search_goes_back_through_answers_folded_context_and_tool_output() {
    let output = format!("{}the NEEDLE in a log\n{}", "hay\n".repeat(20_000), "hay\n".repeat(20_000));
    let mut events = vec![context("rules", "a needle in context"), tool("make", &output)];
    events.extend(numbered(30));
    events.push(answer("one **needle**, two Needles"));
    let mut screen = Screen::new(40, 10, &events);
    assert!(screen.search("needle").contains("1 of 4"));
    let mut seen = Vec::new();
    for shown in ["two Needles", "one needle", "│ the NEEDLE in a log", "a needle in context", "two Needles"]
    {
        screen.find(shown);
        seen.push(screen.current_match());
        screen.act(|view, scene| view.step_match(scene.transcript, -1));
    }
    assert_eq!(seen, ["Needle", "needle", "NEEDLE", "needle", "Needle"]);
    assert!(screen.search("absent").contains("No matches"));
    screen.transcript.prepend(&[Arc::new(Record::now(user("absent until now")))]);
    screen.find("absent until now");
}

#[test]
fn a_search_at_a_passage_goes_there_once_it_has_loaded() {
    let mut screen = Screen::new(40, 6, &[answer("a newer needle")]);
    screen.act(|view, _| view.search_at("needle", "the old NEEDLE".into()));
    let earlier = [answer("the old NEEDLE")].into_iter().chain(numbered(30));
    screen.transcript.prepend(&earlier.map(|event| Record::now(event).into()).collect::<Vec<_>>());
    assert!(screen.draw().contains("2 of 2"));
    assert_eq!(screen.current_match(), "NEEDLE");
}

#[test]
fn a_search_starts_over_when_the_history_is_loaded_anew() {
    let mut screen = Screen::new(40, 10, &[answer("the newest page")]);
    assert!(screen.search("needle").contains("No matches"));
    screen.transcript.clear();
    screen.transcript.prepend(&["a needle", "the newest page"].map(|text| Record::now(answer(text)).into()));
    assert!(screen.draw().contains("1 of 1"));
}

#[test]
fn every_match_is_found_once_wherever_windows_and_rows_end() {
    let mut screen = Screen::new(30, 6, &[answer(&"漢字 a match ".repeat(9000))]);
    assert!(screen.search("字 A M").contains("1 of 9000"));
    screen.search("match 漢字 a match 漢字 a match");
    assert!(screen.current_match().starts_with("match"));
    assert_eq!(screen.current_match().matches("match").count(), 3);
}

#[test]
fn a_search_treats_both_forms_of_an_accent_alike() {
    let mut screen = Screen::new(30, 6, &[answer("café cafe\u{301} cafe")]);
    assert!(screen.search("CAFÉ").contains("1 of 2"));
    assert!(screen.search("cafe").contains("1 of 1"));
}

#[test]
fn copying_gives_source_text() {
    let code = format!("cat <<EOF\n\t{}\n\n  end\nEOF", "0123456789 ".repeat(11));
    let text = format!(
        "Run **this** with `care`, please:\n\n1. Now\n   ```sh\n   {}\n   ```\n\n```\nls\n```",
        code.replace('\n', "\n   ")
    );
    let mut screen = Screen::new(40, 24, &[user("How?"), answer(&text)]);
    assert_eq!(screen.select("cat <<", "  end"), code.trim_end_matches("\nEOF"));
    assert_eq!(screen.select("care", "care"), "care");
    assert_eq!(screen.select("How", "Now"), "How?\n\nRun **this** with `care`, please:\n\n1. Now");
    assert_eq!(screen.act(|view, scene| view.visible_text(scene)), Some(format!("How?\n\n{text}")));
    assert_eq!(screen.act(|view, scene| view.message_text(scene)), Some(text));
    let codes = [(); 3].map(|()| screen.act(|view, scene| view.next_code(scene)).unwrap());
    assert_eq!(codes, ["ls", &code, "ls"]);
}

#[test]
fn the_keyboard_selects_rows_and_scrolls_to_keep_up() {
    let mut screen = Screen::new(40, 4, &numbered(9));
    for _ in 0..7 {
        screen.act(|view, scene| view.extend_selection(scene, -1));
    }
    screen.find("message 5");
    let selected = screen.act(|view, scene| view.selected_text(scene));
    assert_eq!(selected.unwrap(), "message 5\n\nmessage 6\n\nmessage 7\n\nmessage 8");
}

#[test]
fn any_use_at_any_size_draws_what_a_fresh_layout_would() {
    let mut random = fastrand::Rng::with_seed(4);
    let mut screen = grouped(8, &[]);
    let texts =
        ["", "\n", "a 漢字 b\n\n- c", "```\nx\ty\n", "|a|b|\n|-|-|\n", "\x1b[2J", &"long ".repeat(900)];
    for _ in 0..2000 {
        let text = texts[random.usize(..texts.len())];
        let by = random.i32(-3..=3);
        let position = Position::new(random.u16(..40), random.u16(..12));
        match random.usize(..24) {
            0 => screen.transcript.apply(&Record::now(user(text))),
            1 => screen.transcript.apply(&Record::now(answer(text))),
            2 => screen.transcript.apply(&Record::now(context("c", text))),
            3 => screen.transcript.apply(&Record::now(tool(
                &format!("{}{}", ["read", ""][random.usize(..2)], random.u64(..)),
                text,
            ))),
            4..=6 => screen.transcript.stream(Live::Answer(text.into())),
            7 => screen.transcript.stream(Live::Reasoning(text.into())),
            8 => drop(screen.resize(random.u16(1..40), random.u16(1..12))),
            9 => screen.act(|view, scene| view.scroll_pages(scene, by)),
            10 => screen.act(|view, scene| view.step_focus(scene, by.signum() | 1)),
            11 => drop(screen.act(|view, scene| view.toggle_fold(scene))),
            12 => drop(screen.search(["a", "漢", "x\ty"][random.usize(..3)])),
            13 => screen.act(|view, scene| view.step_match(scene.transcript, by.signum() as isize)),
            14 => screen.view.close_search(),
            15 => screen.view.press(position),
            16 => screen.act(|view, scene| view.drag(scene, position)),
            17 => drop(screen.act(|view, scene| view.release(scene))),
            18 => screen.act(|view, scene| view.extend_selection(scene, by.signum())),
            19 => drop(screen.act(|view, scene| {
                (view.selected_text(scene), view.visible_text(scene), view.next_code(scene))
            })),
            20 => screen.view.follow(),
            21 if by == 0 => screen.transcript.clear(),
            22 if by == 0 => screen.view.clear(&screen.transcript),
            _ => drop(screen.act(|view, scene| view.toggle_compact(scene))),
        }
        let cached = screen.draw();
        screen.view.invalidate();
        assert_eq!(cached, screen.draw());
    }
}

#[test]
fn painting_only_what_changed_gives_the_same_cells_as_painting_everything() {
    let mut random = fastrand::Rng::with_seed(7);
    let words =
        ["word ", "宽字 ", "**bold** ", "\n", "\n\n", "- ", "> ", "| a | b |\n", "|---|---|\n", "```\n"];
    let mut screen = Screen::new(30, 12, &[user("go")]);
    for step in 0..500 {
        match step % 97 {
            96 => screen.transcript.stream(Live::Discard),
            _ => screen.transcript.stream(Live::Answer(words[random.usize(..words.len())].into())),
        }
        let before = screen.buffer.clone();
        let scene = Scene { transcript: &screen.transcript, cards: &screen.cards, theme: &screen.theme };
        let rows = screen.view.lay_out_changes(scene).unwrap();
        let painted =
            screen.view.paint_changes(&rows, scene.theme, &mut screen.buffer, &mut Canvas::default());
        let updated = screen.buffer.clone();
        screen.draw();
        assert_eq!(updated, screen.buffer);
        assert!(before.area.positions().all(|at| painted.contains(at) || before[at] == updated[at]));
    }
}

fn take(view: &mut TranscriptView, transcript: &Transcript) -> Vec<String> {
    let scene = Scene { transcript, cards: &Cards::default(), theme: &Theme::default() };
    view.take_settled(scene, 30, |_| true, false).iter().map(Row::text).collect()
}

#[test]
fn what_is_printed_while_an_answer_streams_is_the_answer_once() {
    let parts =
        ["word ", "two words\n", "\n", "\n\n", "# ", "#x\n", "- ", "> ", "```\n", "a|b\n", "-|-\n", "===\n"];
    let mut random = fastrand::Rng::with_seed(5);
    let mut early = 0;
    for _ in 0..150 {
        let text: String = (0..16).map(|_| parts[random.usize(..parts.len())]).collect();
        let (mut transcript, mut view, mut printed) =
            (Transcript::default(), TranscriptView::default(), Vec::new());
        for character in text.chars() {
            transcript.stream(Live::Answer(character.into()));
            printed.extend(take(&mut view, &transcript));
        }
        early += printed.len();
        transcript.apply(&Record::now(answer(&text)));
        printed.extend(take(&mut view, &transcript));
        assert_eq!(printed, take(&mut TranscriptView::default(), &transcript), "{text:?}");
    }
    assert!(early > 150, "hardly anything was printed before its answer ended");
}

#[test]
fn a_history_that_is_loaded_again_is_not_printed_again() {
    let (mut transcript, mut view) = (Transcript::default(), TranscriptView::default());
    transcript.apply(&Record::now(answer("one")));
    assert!(take(&mut view, &transcript).concat().contains("one"));
    transcript.clear();
    transcript.prepend(&["one", "two"].map(|text| Record::now(answer(text)).into()));
    let again = take(&mut view, &transcript).concat();
    assert!(again.contains("two") && !again.contains("one"), "{again}");
}

#[test]
fn a_subagent_in_the_background_holds_nothing_back_and_is_printed_again_when_it_ends() {
    let subagent = |status| {
        let Event::ToolEnded(mut call) = tool("check", "") else { unreachable!() };
        Arc::make_mut(&mut call).subagent = Some(Box::new(crate::log::Task { status, ..Default::default() }));
        call
    };
    let (mut transcript, mut view) = (Transcript::default(), TranscriptView::default());
    transcript.apply(&Record::now(Event::ToolEnded(subagent(ToolStatus::Running))));
    assert!(take(&mut view, &transcript).is_empty());
    transcript.apply(&Record::now(answer("meanwhile")));
    assert!(take(&mut view, &transcript).concat().contains("meanwhile"));
    assert!(take(&mut view, &transcript).is_empty());
    transcript.apply(&Record::now(Event::ToolUpdated(subagent(ToolStatus::Done))));
    assert_eq!(take(&mut view, &transcript), [" ", " ✓ check"]);
    assert!(take(&mut view, &transcript).is_empty());
}

/// Groups the calls whose titles start with "read", with the thoughts between them.
struct Reads;

impl CardRules for Reads {
    fn has_card(&self, body: &Body) -> bool {
        matches!(body, Body::Tool(_) | Body::User { .. })
    }

    fn group(&self, body: &Body) -> Option<&str> {
        let is_read = matches!(body, Body::Tool(call) if call.title.starts_with("read"));
        (is_read || body.message_kind() == Some(MessageKind::Reasoning)).then_some("reads")
    }
}

fn grouped(height: u16, events: &[Event]) -> Screen {
    let mut screen = Screen::new(40, height, events);
    screen.cards.rules = Some(Arc::new(Reads));
    screen
}

fn wanted(screen: &mut Screen) -> Vec<(Range<EntryId>, bool)> {
    screen.draw();
    let cards = screen.act(|view, scene| view.wanted_cards(scene, false));
    cards.into_iter().map(|card| (card.entries, card.group.is_some())).collect()
}

#[test]
fn a_run_shares_one_card_and_a_match_in_it_stands_alone() {
    let reads = [tool("read a", "one"), tool("read b", "needle"), tool("read c", "three")];
    let mut screen = grouped(12, &[&reads[..], &[tool("edit", ""), tool("read d", "")]].concat());
    assert_eq!(wanted(&mut screen), [(0..3, true), (3..4, false), (4..5, false)]);
    assert!(!screen.draw().contains("read b"));
    screen.act(|view, scene| view.reveal(scene, 2));
    let copied = screen.act(|view, scene| view.message_text(scene)).unwrap();
    assert_eq!(copied, "read a\none\n\nread b\nneedle\n\nread c\nthree");

    assert!(screen.search("needle").contains("read b"));
    assert_eq!(screen.current_match(), "needle");
    assert_eq!(wanted(&mut screen)[..3], [(0..1, false), (1..2, false), (2..3, false)]);
}

#[test]
fn an_endless_run_is_cut_into_groups_that_hold_every_entry() {
    let reads: Vec<_> = (0..1000).map(|number| tool(&format!("read {number}"), "")).collect();
    let groups = wanted(&mut grouped(20, &reads));
    assert!(groups.iter().all(|(entries, _)| entries.clone().count() <= 192));
    assert!(groups.into_iter().flat_map(|(entries, _)| entries).eq(0..1000));
}

#[test]
fn a_group_is_printed_only_once_nothing_more_can_join_it() {
    let mut screen = grouped(12, &[tool("read a", ""), tool("read b", "")]);
    let print = |screen: &mut Screen| screen.act(|view, scene| view.take_settled(scene, 30, |_| true, false));
    assert_eq!(print(&mut screen), []);
    screen.transcript.stream(Live::Reasoning("next".into()));
    assert_eq!(print(&mut screen), []);
    screen.transcript.apply(&Record::now(tool("read c", "")));
    screen.transcript.stream(Live::Answer("So".into()));
    assert_eq!(print(&mut screen).iter().map(Row::text).collect::<Vec<_>>(), [" ", " ✓ read a"]);
}

#[test]
fn a_message_that_a_card_draws_is_copied_and_found_as_it_was_written() {
    let mut screen = grouped(6, &[user("the *real* words")]);
    screen.cards.trees.insert(0, Arc::new(Node::Markdown("redrawn".into())));
    assert_eq!(screen.select("redrawn", "redrawn"), "the *real* words");
    assert!(screen.search("real").contains("the *real* words"));
}

#[test]
fn the_prompt_above_is_that_of_the_first_row_in_view() {
    let events = [&[user("first")][..], &numbered(10), &[user("second")], &numbered(10)].concat();
    let mut screen = Screen::new(30, 6, &events);
    let mut above_at = |id| {
        screen.act(|view, scene| view.reveal(scene, id));
        screen.view.prompt_above(&screen.transcript)
    };
    assert_eq!([above_at(0), above_at(5), above_at(11), above_at(15)], [None, Some(0), None, Some(11)]);
}

#[test]
fn a_turn_adds_up_the_same_wherever_its_history_is_cut_into_pages() {
    let ended = Event::TurnEnded { reason: TurnEnd::Completed, error: None };
    let Event::ToolEnded(mut edit) = tool("edit", "") else { unreachable!() };
    Arc::make_mut(&mut edit).diffs.push(crate::log::FileDiff::default());
    let turn = [Event::TurnStarted, user("go"), Event::ToolEnded(edit), answer("done"), ended];
    let events = turn.iter().chain(&turn).cloned().zip(1..);
    let records: Vec<_> =
        events.map(|(event, time)| Arc::new(Record { seq: Some(time), time, event })).collect();
    let turns = |transcript: &Transcript| -> Vec<Body> {
        let bodies = transcript.ids().map(|id| transcript.get(id).unwrap().body.clone());
        bodies.filter(|body| matches!(body, Body::Turn(_))).collect()
    };
    let mut whole = Transcript::default();
    whole.prepend(&records);
    assert!(
        matches!(&turns(&whole)[1], Body::Turn(turn) if turn.work.seqs == Some(6..=7) && turn.work.edits.len() == 1)
    );
    for size in 1..records.len() {
        let mut paged = Transcript::default();
        for page in records.rchunks(size) {
            paged.prepend(page);
        }
        assert_eq!(turns(&paged), turns(&whole));
    }
}
