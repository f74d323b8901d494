//! Seeded text of the kinds that agents write. No two lines are alike, so no cache gets an easy run.

use std::ops::Range;

const WORDS: &str = "the a of to in is it that with for when after before each every only parser token buffer \
    request retry timeout cache index module handler client server stream frame value error result test build \
    keeps reads writes returns fails checks drops opens moves holds early late empty stale valid slow \
    configuration asynchronous deserialize permission transaction workspace";
const WIDE: &str = "解析器 请求 缓存 超时 之后 重新 读取 文件 错误 测试 的 了 在 ， 。 「配置」 バッファ を 読み込む \
    エラー です 、 요청을 다시 보냅니다 🎉 🚀 ✅ 👍🏽 👩‍💻 👨‍👩‍👧 🇯🇵 ❤️ cafe\u{301} naïve API";
/// Each `%` is a name, and each `#` a number.
const CODE: [(&str, &str); 3] = [
    (
        "rust",
        "let % = %.iter().map(|%| %.len() + #).sum::<usize>();\nif %.is_empty() { return Err(\"% %\".into()); }\n\
         // % % % %\npub fn %(%: &str, %: u64) -> Option<String> { %(#) }\n    %.push(format!(\"{} %\", %[#]));",
    ),
    (
        "python",
        "% = [%(%) for % in % if % > #]\ndef %(%: str, %: int = #) -> None:\n    raise ValueError(f\"% {%}\")\n\
         \"\"\"% % % %.\"\"\"\n    return {\"%\": %, \"%\": #}",
    ),
    (
        "typescript",
        "const % = await %.%({ %: #, %: \"%\" });\nexport function %(%: string): number { return % * #; }\n\
         /* % % % */\n  if (!%) throw new Error(`% ${%}`);",
    ),
];

pub struct Writer {
    pub random: fastrand::Rng,
    words: Vec<&'static str>,
    wide: Vec<&'static str>,
}

impl Writer {
    pub fn new(seed: u64) -> Self {
        let [words, wide] = [WORDS, WIDE].map(|words| words.split_whitespace().collect());
        Self { random: fastrand::Rng::with_seed(seed), words, wide }
    }

    /// At least `bytes` of parts.
    pub fn fill(&mut self, bytes: usize, mut part: impl FnMut(&mut Self) -> String) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text += &part(self);
        }
        text
    }

    pub fn several(
        &mut self,
        count: Range<usize>,
        between: &str,
        mut part: impl FnMut(&mut Self) -> String,
    ) -> String {
        (0..self.random.usize(count)).map(|_| part(self)).collect::<Vec<_>>().join(between)
    }

    pub fn word(&mut self) -> &'static str {
        self.words[self.random.usize(..self.words.len())]
    }

    pub fn name(&mut self) -> String {
        format!("{}_{}", self.word(), self.word())
    }

    pub fn path(&mut self) -> String {
        format!("src/{}/{}.rs", self.word(), self.name())
    }

    pub fn words(&mut self, count: Range<usize>) -> String {
        self.several(count, " ", |writer| writer.word().into())
    }

    pub fn sentence(&mut self) -> String {
        let part = |writer: &mut Self| match writer.random.u8(..60) {
            0 | 1 => format!("**{}**", writer.words(1..3)),
            2..=4 => format!("`{}`", writer.name()),
            5 => format!("[{}](https://example.org/{})", writer.word(), writer.name()),
            _ => writer.word().into(),
        };
        self.several(5..22, " ", part) + "."
    }

    /// A paragraph of Chinese, Japanese, Korean and emoji.
    pub fn wide_paragraph(&mut self) -> String {
        self.several(10..120, "", |writer| writer.wide[writer.random.usize(..writer.wide.len())].into())
            + "\n\n"
    }

    /// A line of Rust.
    pub fn code_line(&mut self) -> String {
        self.line_of(CODE[0].1)
    }

    fn line_of(&mut self, patterns: &str) -> String {
        let pattern = self.random.choice(patterns.lines().collect::<Vec<_>>()).unwrap_or_default();
        let parts = pattern.chars().map(|mark| match mark {
            '%' => self.name(),
            '#' => self.random.u16(..).to_string(),
            mark => mark.into(),
        });
        parts.collect::<String>() + "\n"
    }

    pub fn table_row(&mut self) -> String {
        format!("| `{}` | {} | {} |\n", self.path(), self.random.u16(..), self.sentence())
    }

    /// A paragraph, heading, list, quote, code block or table.
    pub fn block(&mut self) -> String {
        let block = match self.random.u8(..12) {
            0 => format!("## {}", self.words(2..6)),
            1 | 2 => self.several(2..7, "\n", |writer| format!("- {}", writer.sentence())),
            3 => format!("> {}", self.sentence()),
            4 => {
                let (language, patterns) = CODE[self.random.usize(..CODE.len())];
                format!("```{language}\n{}```", self.several(2..14, "", |writer| writer.line_of(patterns)))
            }
            5 => {
                format!("| File | Lines | Note |\n|---|--:|---|\n{}", self.several(2..6, "", Self::table_row))
            }
            _ => self.several(1..6, " ", Self::sentence),
        };
        block + "\n\n"
    }

    /// A line that a build or a test run prints, in colour.
    pub fn output_line(&mut self) -> String {
        let (color, number) = (self.random.u8(31..37), self.random.u32(..99_999));
        format!("\x1b[1;{color}m{:>12}\x1b[m {}:{number} {}\n", self.word(), self.path(), self.words(1..9))
    }
}
