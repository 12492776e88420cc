//! A run as a table, with a column for each component.

use itertools::Itertools;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{WIDTH, pad};

const NARROWEST: usize = 12;
const WIDEST: usize = 30;

pub struct Columns {
    width: usize,
}

impl Columns {
    pub fn new(count: usize) -> Self {
        Self { width: if count == 1 { WIDTH / 2 } else { (WIDTH / count.max(1)).clamp(NARROWEST, WIDEST) } }
    }

    pub fn heading(&self, names: &[String]) -> String {
        let rule = names.iter().map(|_| "─".repeat(self.width + 2)).join("┼");
        format!("{}─────┼{rule}┼─\n", self.row("", &names.iter().map(|name| vec![name.clone()]).collect_vec(), ""))
    }

    /// Each cell has some entries. One that is too long for its column goes on in the next line.
    pub fn row(&self, number: &str, cells: &[Vec<String>], remark: &str) -> String {
        let cells =
            cells.iter().map(|entries| entries.iter().flat_map(|entry| self.broken(entry)).collect_vec()).collect_vec();
        let lines = (0..cells.iter().map(Vec::len).max().unwrap_or(0).max(1)).map(|line| {
            let texts = cells.iter().map(|cell| pad(cell.get(line).map_or("", String::as_str), self.width)).join(" │ ");
            let (number, remark) = if line == 0 { (number, remark) } else { ("", "") };
            format!("{}\n", format!("{number:>4} │ {texts} │ {remark}").trim_end())
        });
        lines.collect()
    }

    fn broken(&self, entry: &str) -> Vec<String> {
        let mut lines = vec![String::new()];
        for character in entry.chars() {
            match lines.last_mut() {
                Some(line) if line.width() + character.width().unwrap_or(0) <= self.width => line.push(character),
                _ => lines.push(format!(" {character}")),
            }
        }
        lines
    }
}
