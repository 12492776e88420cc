//! Aldebaran files: a header, and a transition on each line.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Binding, Read, Settings, algebra};
use crate::algebra::Reading;
use crate::ir::Model;
use crate::lts::{Alphabet, Label, Lts, State, Stored, Transition};
use crate::source::{Diagnostic, FileId, Sources, Span};

pub const LARGEST_FILE: u64 = 2 << 30;

/// How many bytes one thread reads at a time.
const PIECE: usize = 1 << 20;

/// How many states a file may have that no transition mentions.
const MOST_IDLE_STATES: usize = 1 << 24;

/// Some lines, with labels numbered as they come.
#[derive(Default)]
struct Piece<'t> {
    labels: Vec<&'t str>,
    transitions: Vec<(State, Transition)>,
}

/// What is wrong, and the text that is.
type Fault<'t> = (String, &'t str);

pub fn read(sources: &mut Sources, file: FileId, settings: &Settings) -> Read<Model> {
    let (name, text) = (name_of(sources, file), sources.text(file));
    settings.refuse_other_process(&name)?;
    if settings.queue_capacity.is_some() || !settings.constants.is_empty() {
        return Err(vec![Diagnostic::new("`--set` and `--queue` mean nothing for a transition system")]);
    }
    let span_of = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Span::new(file, start..start + part.len())
    };
    let lts = parse(text).map_err(|(message, part)| vec![Diagnostic::at(span_of(part), message)])?;
    let (start, span) = (lts.initial.into(), span_of(text.trim_start().lines().next().unwrap_or(text)));
    let reason =
        Diagnostic::new("it is a bare transition system").hint("`view`, `compare` and `check` take it as it is");
    let model = Model::of_lazy(name, span, start, Arc::new(Stored::new(lts)), reason);
    let (asides, sets) = Default::default();
    algebra::with_properties(
        Reading { model, asides, internal: "i".into(), sets, ignores_case: false },
        sources,
        settings,
    )
}

pub fn outline(sources: &Sources, file: FileId) -> Read<Vec<Binding>> {
    Ok(vec![Binding { name: name_of(sources, file), is_property: false, span: sources.whole(file) }])
}

fn name_of(sources: &Sources, file: FileId) -> String {
    let path = std::path::PathBuf::from(sources.position(Span::new(file, 0..0)).file);
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn parse(text: &str) -> Result<Lts, Fault<'_>> {
    let text = text.trim_start();
    let (header, mut body) = text.split_at(text.find('\n').unwrap_or(text.len()));
    let header = header.trim_end();
    if header.contains('\r') {
        return Err(("lines end in a carriage return alone; save the file with line feeds".into(), header));
    }
    let numbers = header.get(..3).filter(|word| word.eq_ignore_ascii_case("des")).and_then(|_| inside(&header[3..]));
    let numbers = numbers.and_then(|list| list.split(',').map(|own| own.trim().parse::<u32>().ok()).collect_tuple());
    let Some((Some(initial), Some(declared), Some(states))) = numbers else {
        return Err(("expected `des (INITIAL, TRANSITIONS, STATES)`, with numbers below 2^32".into(), header));
    };
    if initial >= states {
        return Err((format!("the initial state is {initial}, but there are only {states} states"), header));
    }
    let pieces = std::iter::from_fn(|| {
        let end = body.bytes().skip(PIECE).position(|byte| byte == b'\n').map_or(body.len(), |at| PIECE + at);
        let piece;
        (piece, body) = body.split_at(end);
        Some(piece).filter(|piece| !piece.is_empty())
    });
    let pieces: Vec<_> = pieces.collect_vec().into_par_iter().map(|piece| parse_lines(piece, states)).collect();
    let mut pieces: Vec<_> = pieces.into_iter().try_collect()?;
    let found: usize = pieces.iter().map(|piece| piece.transitions.len()).sum();
    if found != declared as usize {
        return Err((format!("the header says {declared} transitions, but the file has {found}"), header));
    }
    if states as usize > 2 * found + MOST_IDLE_STATES {
        return Err((format!("more than {MOST_IDLE_STATES} of these states are in no transition"), header));
    }
    if let Some(label) = pieces.iter().flat_map(|piece| &piece.labels).find(|label| label.contains('\u{FFFD}')) {
        return Err(("this label is not UTF-8; save the file as that".into(), label));
    }
    let mut alphabet = Alphabet::default();
    for piece in &mut pieces {
        let visible = piece.labels.iter().map(|text| Some(*text).filter(|text| !["i", "tau"].contains(text)));
        let numbers = visible.map(|text| alphabet.number(text)).collect_vec();
        piece.transitions.iter_mut().for_each(|(_, step)| step.label = numbers[step.label as usize]);
    }
    let all = pieces.iter().flat_map(|piece| &piece.transitions);
    Ok(Lts::of_transitions(alphabet.into_labels(), initial, states as usize, all))
}

fn inside(text: &str) -> Option<&str> {
    text.trim_ascii().strip_prefix('(')?.strip_suffix(')')
}

fn parse_lines(text: &str, states: u32) -> Result<Piece<'_>, Fault<'_>> {
    let (mut piece, mut numbers) = (Piece::default(), FxHashMap::default());
    piece.transitions.reserve(text.len() / 16);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = text[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
        if line.is_empty() {
            continue;
        }
        let (source, label, target) = fields(line).ok_or_else(|| ("expected `(FROM, \"LABEL\", TO)`".into(), line))?;
        if source.max(target) >= states {
            return Err((format!("there is no state {}: the header says {states}, from 0", source.max(target)), line));
        }
        let label = *numbers.entry(label).or_insert_with(|| {
            piece.labels.push(label);
            piece.labels.len() as Label - 1
        });
        piece.transitions.push((source, Transition { label, target }));
    }
    Ok(piece)
}

/// A label may hold commas, so it is what lies between the first and the last.
fn fields(line: &str) -> Option<(State, &str, State)> {
    let line = inside(line)?;
    let (first, last) = (line.bytes().position(|byte| byte == b',')?, line.bytes().rposition(|byte| byte == b',')?);
    let label = line.get(first + 1..last)?.trim_ascii();
    let label = match label.strip_prefix('"') {
        Some(quoted) => quoted.strip_suffix('"')?,
        // Brackets that close first are two transitions on one line.
        None => Some(label).filter(|label| label.find(')') >= label.find('('))?,
    };
    let is_one_label = !label.is_empty() && !label.bytes().any(|byte| byte == b'"');
    is_one_label.then_some((
        line[..first].trim_ascii().parse().ok()?,
        label,
        line[last + 1..].trim_ascii().parse().ok()?,
    ))
}
