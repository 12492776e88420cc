//! Pictures that need no other program. The templates escape all that users wrote.

mod graph;
mod page;
mod sequence;

use askama::Template;
use unicode_width::UnicodeWidthStr;

pub use graph::graph;
pub use page::{report_page, zooming_page};
pub use sequence::{mermaid, sequence};

/// In pixels, for the monospaced font of the style sheet.
const CHARACTER: f64 = 7.4;
const LINE: f64 = 16.0;
const MARGIN: f64 = 14.0;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point {
    x: f64,
    y: f64,
}

impl std::fmt::Display for Point {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:.1},{:.1}", self.x, self.y)
    }
}

impl Point {
    fn moved(self, right: f64, down: f64) -> Self {
        Self { x: self.x + right, y: self.y + down }
    }

    fn toward(self, other: Self, distance: f64) -> Self {
        let share = distance / (other.x - self.x).hypot(other.y - self.y).max(f64::EPSILON);
        self.moved((other.x - self.x) * share, (other.y - self.y) * share)
    }
}

/// Something to draw, with the classes that style it.
enum Shape {
    Path(String, &'static str),
    Circle(Point, f64, &'static str),
    /// By its top left corner, its width and its height.
    Box(Point, f64, f64, &'static str),
    /// By the middle of its height.
    Text(Point, String, &'static str),
}

impl Shape {
    /// XML has no way to write most control characters.
    fn text(at: Point, text: &str, class: &'static str) -> Self {
        Self::Text(at, text.replace(|own: char| own.is_control() || matches!(own, '\u{FFFE}' | '\u{FFFF}'), " "), class)
    }
}

/// An SVG document.
#[derive(Template)]
#[template(path = "pictures/drawing.svg")]
pub struct Drawing {
    title: String,
    width: f64,
    height: f64,
    /// Drawn in order. A group with a number is that step of a run.
    groups: Vec<(Option<usize>, Vec<Shape>)>,
}

fn width_of(text: &str) -> f64 {
    text.width() as f64 * CHARACTER
}

/// The tip of an arrow that comes from a point.
fn arrowhead(from: Point, tip: Point, class: &'static str) -> Shape {
    let base = tip.toward(from, 9.0);
    let (right, down) = ((base.y - tip.y) * 0.4, (tip.x - base.x) * 0.4);
    Shape::Path(format!("M{tip} L{} L{} Z", base.moved(right, down), base.moved(-right, -down)), class)
}
