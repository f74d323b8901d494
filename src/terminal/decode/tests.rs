use super::*;

/// Feeds each chunk after its pause in milliseconds, as the event loop would, and describes what came out.
fn decode_timed(chunks: &[(u64, &[u8])]) -> (String, Vec<Reply>) {
    let (mut decoder, mut now) = (Decoder::default(), Instant::now());
    for (pause, bytes) in chunks {
        now += Duration::from_millis(*pause);
        while decoder.deadline(false).is_some_and(|deadline| deadline <= now) {
            decoder.expire();
        }
        decoder.feed(bytes, now);
    }
    while decoder.deadline(false).is_some() {
        decoder.expire();
    }
    let describe = |input: &Input| match input {
        Input::Key(key) => key.to_string(),
        Input::Paste(text) => format!("{text:?}"),
        Input::Mouse(event) => format!("{:?}@{},{}", event.kind, event.column, event.row),
        other => format!("{other:?}"),
    };
    (decoder.inputs.iter().map(describe).collect::<Vec<_>>().join(" "), decoder.replies)
}

fn decode(text: &str) -> String {
    decode_timed(&[(0, text.as_bytes())]).0
}

const CASES: &[(&str, &str)] = &[
    ("a你 G", "a 你 space G"),
    ("\x03\x7f\x08\t\0\x1f\n", "ctrl-c backspace ctrl-h tab ctrl-space ctrl-_ ctrl-j"),
    ("\x1b[13;2u\x1b[27;2;13~\x1b\r", "shift-enter shift-enter alt-enter"),
    ("\x1bb\x1bX\x1bé\x1b\x7f\x1b\x01", "alt-b alt-shift-x alt-é alt-backspace ctrl-alt-a"),
    (
        "\x1b[A\x1bOB\x1b[1;5C\x1b\x1b[D\x1b[Z\x1b[3;3~\x1b[3$",
        "up down ctrl-right alt-left shift-tab alt-delete shift-delete",
    ),
    ("\x1bOP\x1b[[B\x1b[13~\x1b[24~\x1b[57376u", "f1 f2 f3 f12 f13"),
    (
        "\x1b[27u\x1b[99;69u\x1b[1089::99;5u\x1b[122:90;6u\x1b[45:95;6u",
        "esc ctrl-c ctrl-c ctrl-shift-z ctrl-_",
    ),
    ("\x1b[57414u\x1b[57400u\x1b[57419u\x1b[57441;2u\x1b[97;1:3u", "enter 1 up"),
    ("\x1b[27;2;65~\x1b[27;2;63~\x1b[27;6;90~\x1b[27;5;67~\x1b[27;2;32~", "A ? ctrl-shift-z ctrl-c space"),
    (
        "\x1b[<0;3;4M\x1b[<32;300;4M\x1b[<0;5;4m\x1b[<65;1;1M",
        "Down(Left)@2,3 Drag(Left)@299,3 Up(Left)@4,3 ScrollDown@0,0",
    ),
    ("\x1b[M !\"\x1b[I\x1b[O", "Down(Left)@0,1 Focus(true) Focus(false)"),
    ("\x1b[200~a\r\nb\rc\x1b[A\x1b[201~\r", "\"a\\nb\\nc\\u{1b}[A\" enter"),
    ("a\x1b]11;rgb:1010/1010/1010\x1b\\\x1b[?62;4c\x1bP>|kitty(1)\x1b\\\x1b[?2026;2$y\x1b[9;1Rb", "a b"),
    ("\x1b[200~a\x1b[13;1ub\x1b[106;5uc\x1b[201~", "\"a\\nb\\nc\""),
    ("\x1b[200~a\r\x1b[27;5;106~\x1b[9u\x1b[105;5u\x1b[27;2;66~\x1b[109;5u\x1b[201~", "\"a\\n\\t\\tB\\n\""),
    ("\x1b[200~\x1b[u\x1b[31m\x1b[3~\x1b[\x1b[201~", "\"\\u{1b}[u\\u{1b}[31m\\u{1b}[3~\\u{1b}[\""),
    ("\x1b[113;3;64u\x1b[101;7;8364u\x1b[0;;229u\x1b[113;3;113u\x1b[113;3u", "@ € å alt-q alt-q"),
    ("\x1b", "esc"),
    ("\x1b\x1b", "esc esc"),
    ("\x1b[", "alt-["),
    ("\x1b]x\x1bPx", "alt-] x alt-shift-p x"),
    ("\x1b[1;\x03", "ctrl-c"),
    ("a\u{9b}\x1b\u{85}\x1b[155ub", "a b"),
];

#[test]
fn every_protocol_gives_the_same_keys_wherever_a_read_ends() {
    for (sent, expected) in CASES {
        assert_eq!(decode(sent), *expected);
        let bytewise: Vec<_> = sent.as_bytes().chunks(1).map(|byte| (1, byte)).collect();
        assert_eq!(decode_timed(&bytewise).0, *expected);
    }
}

#[test]
fn a_reply_cut_by_a_long_pause_types_nothing() {
    let reply = b"\x1b]11;rgb:ffff/ffff/f0f0\x1b\\";
    for cut in 1..reply.len() {
        let (typed, replies) = decode_timed(&[(0, &reply[..cut]), (2000, &reply[cut..])]);
        assert_eq!(replies, [Reply::Background { light: true }]);
        assert_eq!(typed, ["", "esc", "alt-]"].get(cut).copied().unwrap_or_default());
    }
}

#[test]
fn a_key_typed_after_escape_is_not_a_chord() {
    assert_eq!(decode_timed(&[(0, b"\x1b"), (100, b"["), (100, b"\x1b"), (100, b"P")]).0, "esc [ esc P");
}

#[test]
fn lines_in_one_burst_are_a_paste_and_a_later_enter_is_a_key() {
    assert_eq!(decode_timed(&[(0, b"one\rtwo\rthree"), (300, b"\r")]).0, "\"one\\ntwo\\nthree\" enter");
    assert_eq!(decode("one\r\n\ttwo\r\n"), "\"one\\n\\ttwo\\n\"");
    assert_eq!(decode_timed(&[(0, b"a"), (1, b"\r"), (1, b"b"), (1, b"\r")]).0, "a \"\\nb\\n\"");
}

#[test]
fn line_breaks_that_are_spelled_as_keys_do_not_send_a_paste_without_markers() {
    assert_eq!(decode("a\r\x1b[106;5ub\x1b[13uc"), "a \"\\nb\\nc\"");
    assert_eq!(decode("\x1b[109;5u\x1b[106;5u"), "ctrl-m ctrl-j");
}

#[test]
fn windows_terminal_is_known_by_its_attributes() {
    for (attributes, windows_terminal) in
        [("61;6;7;14;21;22;23;24;28;32;42;52", true), ("61;1;21;22;28", false)]
    {
        let (_, replies) = decode_timed(&[(0, format!("\x1b[?{attributes}c").as_bytes())]);
        assert_eq!(replies, [Reply::Attributes { sixel: false, windows_terminal }]);
    }
}

#[test]
fn a_line_and_enter_from_a_script_is_sent() {
    assert_eq!(decode("hi\r"), "h i enter");
    assert_eq!(decode("a\nb\r"), "a ctrl-j b enter");
    assert_eq!(decode_timed(&[(0, b"y"), (0, b"\r"), (100, b"n")]).0, "y enter n");
    let long = "x".repeat(5000);
    assert_eq!(decode(&format!("{long}\r")), format!("{long:?} enter"));
}

#[test]
fn a_paste_that_never_ends_is_kept_and_the_keyboard_comes_back() {
    assert_eq!(decode_timed(&[(0, b"\x1b[200~cut"), (5000, b"\x03")]).0, "\"cut\" ctrl-c");
}

#[test]
fn a_paste_past_the_limit_is_refused_whole() {
    let block = vec![b'x'; LARGEST_PASTE / 2 + 10];
    let (typed, _) = decode_timed(&[(0, b"\x1b[200~"), (0, &block), (0, &block), (0, b"x\x1b[201~a")]);
    assert_eq!(typed, format!("PasteTooLarge {{ limit: {LARGEST_PASTE} }} a"));
}

#[test]
fn noise_never_panics_or_jams_the_decoder() {
    let mut random = fastrand::Rng::with_seed(7);
    let alphabet = b"\x1b\x1b\x1b[[]OP_M<?;:0129~u$\\\x07\r\xe4\xbd\xff a";
    for _ in 0..3000 {
        let noise: Vec<u8> = (0..12).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        let (before, after) = noise.split_at(random.usize(1..12));
        let (typed, _) = decode_timed(&[(0, before), (random.u64(..50), after), (5000, b"\x04")]);
        assert!(typed.ends_with("ctrl-d"), "{noise:?}");
    }
}

#[test]
fn mutated_input_never_types_a_control_or_jams_the_decoder() {
    let samples: Vec<_> = CASES.iter().map(|(sent, _)| sent).collect();
    crate::base::fuzz::bytes(&samples, |input, random| {
        let reads = input.chunks(random.usize(1..40) + input.len() / 20);
        let mut chunks: Vec<_> = reads.map(|read| ([0, 1, 30][random.usize(..3)], read)).collect();
        chunks.push((5000, b"\x04"));
        let (typed, _) = decode_timed(&chunks);
        assert!(typed.ends_with("ctrl-d") && !typed.contains(char::is_control), "{typed:?}");
    });
}

#[test]
fn a_mark_is_known_to_have_come_with_other_text() {
    assert_eq!(decode_timed(&[(0, b"!"), (100, b"ls")]).0, "! l s");
    assert_eq!(decode_timed(&[(0, b"!ls")]).0, "! Burst l s");
    assert_eq!(decode_timed(&[(0, b"!"), (1, b"l")]).0, "! Burst l");
    assert_eq!(decode_timed(&[(0, b"i"), (1, b"!")]).0, "i ! Burst");
}
