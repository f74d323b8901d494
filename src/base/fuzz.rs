//! A seeded mutation fuzzer for unit tests.
//!
//! `DTUI_FUZZ=100 cargo test --lib mutated` runs a hundred times as many rounds.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

const ROUNDS: u64 = 300;
const LONGEST_INPUT: usize = 6000;
const FAILURES_SHOWN: usize = 4;

/// What tends to break a parser: ends of ranges, wide and joined characters, and the starts of escapes.
const AWKWARD: &str = "0|-1|255|65535|65536|4294967295|18446744073709551615|1e999|\0|\t|\n|\r|\r\n| |\\|\"|'|\x1b|\x1b[\
    |\x1b]|\x07|\x08|\u{9b}|é|İ|ß|ǅ|漢|ｶﾞ|\u{301}|\u{600}|\u{200d}|\u{fe0f}|\u{feff}|\u{2028}|\u{202e}|👩‍💻|🇩🇪";

/// Gives `check` mutations of `samples`, and fails with the shortest form of each that makes it panic.
pub fn bytes(samples: &[impl AsRef<[u8]>], check: impl Fn(&[u8], &mut Rng)) {
    let scale = std::env::var("DTUI_FUZZ").map_or(1, |scale| scale.parse().expect("DTUI_FUZZ is a number"));
    let failure = |round| {
        let mut random = Rng::with_seed(round);
        let input = mutated(samples, &mut random);
        let fails =
            |input: &[u8]| catch_unwind(AssertUnwindSafe(|| check(input, &mut random.clone()))).is_err();
        fails(&input)
            .then(|| format!("round {round}: {:?}", String::from_utf8_lossy(&shortened(input, fails))))
    };
    let failures: Vec<_> = (0..ROUNDS * scale).filter_map(failure).take(FAILURES_SHOWN).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

pub fn text(samples: &[&str], check: impl Fn(&str, &mut Rng)) {
    bytes(samples, |input, random| check(&String::from_utf8_lossy(input), random));
}

fn mutated(samples: &[impl AsRef<[u8]>], random: &mut Rng) -> Vec<u8> {
    let awkward: Vec<_> = AWKWARD.split('|').collect();
    let mut input = samples[random.usize(..samples.len())].as_ref().to_vec();
    for _ in 0..1 << random.u8(..5) {
        let start = random.usize(..=input.len());
        let end = input.len().min(start + [0, 0, 1, 2, 8][random.usize(..5)]);
        let replacement = match random.u8(..12) {
            0 => Vec::new(),
            1 => vec![random.u8(..)],
            2 => random.char('\0'..'\u{1ffff}').to_string().into(),
            3 => input[start..end].repeat([2, 20, 700][random.usize(..3)]),
            4..=7 => awkward[random.usize(..awkward.len())].into(),
            _ => {
                let other = samples[random.usize(..samples.len())].as_ref();
                other.iter().skip(random.usize(..=other.len())).take(random.usize(1..30)).copied().collect()
            }
        };
        input.splice(start..end, replacement);
        input.truncate(LONGEST_INPUT);
    }
    input
}

fn shortened(mut input: Vec<u8>, fails: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let mut step = input.len() / 2;
    // Single bytes are not worth trying in an input that has to be long.
    while step > input.len() / 100 {
        let mut at = 0;
        while at + step <= input.len() {
            let shorter = [&input[..at], &input[at + step..]].concat();
            if fails(&shorter) { input = shorter } else { at += step }
        }
        step /= 2;
    }
    input
}

#[test]
#[should_panic(expected = ": \"漢\"")]
fn a_failure_is_found_and_reported_in_its_shortest_form() {
    text(&["some plain words"], |input, _| assert!(!input.contains('漢')));
}
