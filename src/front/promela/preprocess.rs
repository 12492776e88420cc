//! The directives of the C preprocessor. Every token keeps its place in the file that it comes from.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::macros::{Expander, MOST_TOKENS, Macro, Macros, too_many_tokens};
use super::{lexer, parser};
use crate::front::Settings;
use crate::source::tokens::{Kind, Parsed, Token, spelling};
use crate::source::{Diagnostic, FileId, Sources, Span};

const DEEPEST_INCLUDE: usize = 64;
const MOST_INCLUDES: usize = 10_000;

/// A program with its directives carried out.
pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// Those that are defined at its end.
    pub macros: Macros,
    pub notes: Vec<(String, Span)>,
}

struct Preprocessor<'p> {
    sources: &'p mut Sources,
    result: Preprocessed,
    /// The macros that `--set` gives, which no directive changes.
    fixed: HashSet<Arc<str>>,
    /// The names that directives have defined or asked about.
    mentioned: HashSet<Arc<str>>,
    read_once: HashSet<PathBuf>,
    made: usize,
    includes: usize,
}

/// An `#if` that has not ended.
struct Condition {
    span: Span,
    is_taken: bool,
    /// No later branch may be taken.
    is_settled: bool,
}

pub fn preprocess(sources: &mut Sources, file: FileId, settings: &Settings) -> Parsed<Preprocessed> {
    let result = Preprocessed { tokens: Vec::new(), macros: Macros::new(), notes: Vec::new() };
    let (fixed, mentioned, read_once) = Default::default();
    let mut preprocessor = Preprocessor { sources, result, fixed, mentioned, read_once, made: 0, includes: 0 };
    for (option, definitions) in [("-D", &settings.macros), ("--set", &settings.constants)] {
        for (name, value) in definitions {
            let text = format!("{name} {value}");
            let file = preprocessor.sources.add(option, &text);
            let whole = preprocessor.sources.whole(file);
            let (name, definition) = Macro::parse(&lexer::tokens(&text, whole)?, whole)?;
            preprocessor.fixed.extend((option == "--set").then(|| name.clone()));
            preprocessor.result.macros.insert(name, definition);
        }
    }
    preprocessor.file(file, 0)?;
    let Preprocessor { fixed, mentioned, mut result, .. } = preprocessor;
    if let Some(name) = fixed.difference(&mentioned).min() {
        let error = Diagnostic::new(format!("there is no macro `{name}` to set"));
        return Err(error.suggest(
            name,
            mentioned.iter().map(|own| &**own),
            "`--set` changes a `#define`, and `-D` adds one",
        ));
    }
    lexer::finish(&mut result.tokens).map(|()| result)
}

/// A text that uses a program's macros, and has no directives.
pub fn expand(sources: &Sources, text: Span, macros: &Macros) -> Parsed<Vec<Token>> {
    let tokens = lexer::tokens(&sources.text(text.file)[text.range()], text)?;
    let mut tokens = Expander { sources, macros, made: &mut 0 }.expand(tokens)?;
    lexer::finish(&mut tokens).map(|()| tokens)
}

impl Preprocessor<'_> {
    fn expand(&mut self, tokens: Vec<Token>) -> Parsed<Vec<Token>> {
        Expander { sources: self.sources, macros: &self.result.macros, made: &mut self.made }.expand(tokens)
    }

    fn flush(&mut self, text: &mut Vec<Token>) -> Parsed<()> {
        self.expand(std::mem::take(text)).map(|expanded| self.result.tokens.extend(expanded))
    }

    fn file(&mut self, file: FileId, depth: usize) -> Parsed<()> {
        let tokens = lexer::tokens(self.sources.text(file), self.sources.whole(file))?;
        self.made += if depth > 0 { tokens.len() } else { 0 };
        let (mut open, mut text): (Vec<Condition>, _) = (Vec::new(), Vec::new());
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            let is_taken = open.last().is_none_or(|condition| condition.is_taken);
            let (word, rest) = match line {
                [hash, word, rest @ ..] if hash.is("#") => (word, rest),
                [hash] if hash.is("#") => continue,
                _ => {
                    text.extend(line.iter().filter(|_| is_taken).cloned());
                    continue;
                }
            };
            let span = line[0].span.to(line[line.len() - 1].span);
            self.flush(&mut text)?;
            let stray = || Diagnostic::at(span, format!("this `#{}` has no `#if`", word.text));
            match &*word.text {
                "if" | "ifdef" | "ifndef" => {
                    let holds = is_taken && self.holds(&word.text, rest, span)?;
                    open.push(Condition { span, is_taken: holds, is_settled: holds || !is_taken });
                }
                "elif" | "else" => {
                    let condition = open.last_mut().ok_or_else(stray)?;
                    condition.is_taken =
                        !condition.is_settled && (&*word.text == "else" || self.holds("if", rest, span)?);
                    condition.is_settled |= condition.is_taken;
                }
                "endif" => _ = open.pop().ok_or_else(stray)?,
                _ if is_taken => self.directive(word, rest, span, depth)?,
                _ => {}
            }
        }
        self.flush(&mut text)?;
        open.pop().map_or(Ok(()), |last| Err(Diagnostic::at(last.span, "this has no `#endif`")))
    }

    fn directive(&mut self, word: &Token, rest: &[Token], span: Span, depth: usize) -> Parsed<()> {
        match &*word.text {
            "define" | "undef" => {
                let (name, definition) = Macro::parse(rest, span)?;
                self.mentioned.insert(name.clone());
                match &*word.text {
                    _ if self.fixed.contains(&name) => {}
                    "define" => _ = self.result.macros.insert(name, definition),
                    _ => _ = self.result.macros.remove(&name),
                }
            }
            "include" => self.include(rest, span, depth)?,
            "error" => return Err(Diagnostic::at(span, format!("#error {}", spelling(rest)))),
            "warning" => self.result.notes.push((spelling(rest), span)),
            "pragma" if rest.first().is_some_and(|own| own.is_word("once")) => {
                self.read_once.extend(self.sources.path(span.file).canonicalize());
            }
            // These say where a text came from, and messages point into the text itself.
            "line" => {}
            _ if matches!(word.kind, Kind::Number(_)) => {}
            other => {
                let known = [
                    "define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "error", "warning",
                ];
                let error = Diagnostic::at(span, format!("`#{other}` is not supported"));
                return Err(error.suggest(other, known, "remove this line"));
            }
        }
        Ok(())
    }

    fn include(&mut self, rest: &[Token], span: Span, depth: usize) -> Parsed<()> {
        let is_plain = rest.first().is_some_and(|first| first.is("<"));
        let name = match &if is_plain { rest.to_vec() } else { self.expand(rest.to_vec())? }[..] {
            [Token { kind: Kind::Text, text, .. }, ..] => text.to_string(),
            [open, name @ .., close] if open.is("<") && close.is(">") => spelling(name),
            _ => return Err(Diagnostic::at(span, "expected the name of a file, in quotes")),
        };
        self.includes += 1;
        if depth == DEEPEST_INCLUDE || self.includes > MOST_INCLUDES {
            let error = Diagnostic::at(
                span,
                format!("files are included more than {DEEPEST_INCLUDE} deep, or {MOST_INCLUDES} times"),
            );
            return Err(error.hint("a file that includes itself needs an `#ifndef` around it"));
        }
        if self.made > MOST_TOKENS {
            return Err(too_many_tokens(span));
        }
        let path = self.sources.path(span.file).with_file_name("").join(name);
        if !path.is_file() {
            let error = Diagnostic::at(span, format!("there is no file {}", path.display()));
            return Err(error.hint("it is looked for beside the file that includes it"));
        }
        if path.canonicalize().is_ok_and(|real| self.read_once.contains(&real)) {
            return Ok(());
        }
        let file = self.sources.read(&path).map_err(|error| error.place(span, ""))?;
        self.file(file, depth + 1)
    }

    fn holds(&mut self, word: &str, rest: &[Token], span: Span) -> Parsed<bool> {
        self.mentioned.extend(rest.iter().filter(|token| token.kind == Kind::Name).map(|token| token.text.clone()));
        let is_defined = |name: &Token| self.result.macros.contains_key(&name.text);
        let truth = |value: bool, token: &Token| Token { kind: Kind::Number(value.into()), ..token.clone() };
        if word != "if" {
            let name = rest.first().filter(|name| name.kind == Kind::Name);
            return Ok(is_defined(name.ok_or_else(|| Diagnostic::at(span, "expected the name of a macro"))?)
                == (word == "ifdef"));
        }
        let (mut rest, mut condition) = (rest, Vec::new());
        while !rest.is_empty() {
            let (token, taken) = match rest {
                [word, open, name, close, ..] if word.is_word("defined") && open.is("(") && close.is(")") => {
                    (truth(is_defined(name), word), 4)
                }
                [word, name, ..] if word.is_word("defined") => (truth(is_defined(name), word), 2),
                _ => (rest[0].clone(), 1),
            };
            condition.push(token);
            rest = &rest[taken..];
        }
        let expanded = self
            .expand(condition)?
            .into_iter()
            .map(|token| if token.kind == Kind::Name { truth(false, &token) } else { token });
        Ok(parser::constant(self.sources, expanded.collect(), Span { start: span.end, ..span })? != 0)
    }
}
