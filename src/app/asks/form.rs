//! Filling in the answers to a set of questions.

use std::collections::BTreeSet;

use crate::composer::Editor;
use crate::log::{Question, Reply};

pub struct Form {
    pages: Vec<Page>,
    current: usize,
}

struct Page {
    question: Question,
    /// An option, or one past them for the free answer.
    cursor: usize,
    chosen: BTreeSet<usize>,
    free: Editor,
}

impl Page {
    fn rows(&self) -> usize {
        self.question.options.len() + usize::from(self.takes_text())
    }

    fn takes_text(&self) -> bool {
        self.question.free || self.question.options.is_empty()
    }

    fn reply(&self) -> Reply {
        let custom = Some(self.free.text().trim().to_owned()).filter(|text| !text.is_empty());
        let selected = self.chosen.iter().map(|&at| self.question.options[at].label.clone());
        Reply {
            question: self.question.id.clone(),
            custom: custom.filter(|_| self.question.multiple || self.chosen.is_empty()),
            selected: selected.collect(),
        }
    }

    fn is_answered(&self) -> bool {
        !self.chosen.is_empty() || !self.free.text().trim().is_empty()
    }
}

impl Form {
    pub fn new(mut questions: Vec<Question>) -> Self {
        if questions.is_empty() {
            questions.push(Question::default());
        }
        let page =
            |question| Page { question, cursor: 0, chosen: BTreeSet::new(), free: Editor::field(false) };
        Self { pages: questions.into_iter().map(page).collect(), current: 0 }
    }

    fn page(&self) -> &Page {
        &self.pages[self.current]
    }

    fn page_mut(&mut self) -> &mut Page {
        &mut self.pages[self.current]
    }

    pub fn question(&self) -> &Question {
        &self.page().question
    }

    /// Which question is up, from 1, and of how many.
    pub fn progress(&self) -> (usize, usize) {
        (self.current + 1, self.pages.len())
    }

    /// The options, and the free answer if there is one.
    pub fn rows(&self) -> usize {
        self.page().rows()
    }

    pub fn cursor(&self) -> usize {
        self.page().cursor
    }

    pub fn is_chosen(&self, option: usize) -> bool {
        self.page().chosen.contains(&option)
    }

    pub fn is_writing(&self) -> bool {
        self.cursor() == self.question().options.len()
    }

    pub fn field(&mut self) -> &mut Editor {
        &mut self.page_mut().free
    }

    /// Moves to the free answer, if this question takes one.
    pub fn start_writing(&mut self) -> Option<&mut Editor> {
        let page = Some(self.page_mut()).filter(|page| page.takes_text())?;
        page.cursor = page.question.options.len();
        Some(&mut page.free)
    }

    pub fn point_at(&mut self, row: usize) {
        self.page_mut().cursor = row.min(self.rows() - 1);
    }

    pub fn move_cursor(&mut self, by: isize) {
        self.point_at((self.cursor() as isize + by).rem_euclid(self.rows() as isize) as usize);
    }

    pub fn turn_page(&mut self, by: isize) {
        self.current = (self.current as isize + by).rem_euclid(self.pages.len() as isize) as usize;
    }

    pub fn toggle(&mut self) {
        let page = self.page_mut();
        if page.cursor < page.question.options.len() && !page.chosen.remove(&page.cursor) {
            if !page.question.multiple {
                page.chosen.clear();
            }
            page.chosen.insert(page.cursor);
        }
    }

    /// Takes this question's answer and goes to the next open one. With none left, gives the replies.
    pub fn accept(&mut self) -> Option<Vec<Reply>> {
        let writing = self.is_writing();
        let page = self.page_mut();
        if !page.question.multiple {
            page.chosen.clear();
        }
        if !writing && (!page.question.multiple || !page.is_answered()) {
            page.chosen.insert(page.cursor);
        }
        let count = self.pages.len();
        let mut onward = (0..count).map(|step| (self.current + step) % count);
        match onward.find(|&at| !self.pages[at].is_answered()) {
            Some(open) => {
                self.current = open;
                None
            }
            None => Some(self.pages.iter().map(Page::reply).collect()),
        }
    }
}
