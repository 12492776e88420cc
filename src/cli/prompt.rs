//! A conversation with the user: lines from a terminal or a script, and where the answers go.

use std::io::{self, BufRead, IsTerminal, StdinLock};
use std::iter::Peekable;
use std::path::PathBuf;

use rustyline::completion::{Completer, FilenameCompleter, Pair};
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor};

use super::output;
use crate::check::Opponent;
use crate::source::Diagnostic;

pub struct Prompt {
    lines: Lines,
    /// A file that takes the answers instead, with all that it has had.
    pub redirection: Option<(PathBuf, String)>,
}

enum Lines {
    Terminal(Box<Editor<Words, DefaultHistory>>),
    Script(Peekable<io::Split<StdinLock<'static>>>),
}

/// What the tab key can complete.
#[derive(Default, rustyline::Helper, rustyline::Highlighter, rustyline::Hinter, rustyline::Validator)]
pub struct Words {
    pub commands: Vec<&'static str>,
    pub names: Vec<String>,
}

impl Completer for Words {
    type Candidate = Pair;

    fn complete(&self, line: &str, position: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        if ["file ", "save ", "output "].iter().any(|command| line.starts_with(command)) {
            return FilenameCompleter::new().complete_path(line, position);
        }
        let start = line[..position].trim_end_matches(|own: char| own.is_alphanumeric() || "_'".contains(own)).len();
        let words: Vec<_> =
            if start == 0 { self.commands.clone() } else { self.names.iter().map(String::as_str).collect() };
        let fitting = words.into_iter().filter(|word| word.starts_with(&line[start..position]));
        Ok((start, fitting.map(|word| Pair { display: word.into(), replacement: word.into() }).collect()))
    }
}

fn history_file() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("forsooth").join("history"))
}

impl Prompt {
    pub fn new() -> Result<Self, Diagnostic> {
        if !io::stdin().is_terminal() {
            return Ok(Self { lines: Lines::Script(io::stdin().lock().split(b'\n').peekable()), redirection: None });
        }
        let config = Config::builder().auto_add_history(true).completion_type(CompletionType::List).build();
        let mut editor = Editor::with_config(config)
            .map_err(|error| Diagnostic::new(format!("cannot use the terminal: {error}")))?;
        // The first session has no history.
        history_file().map(|path| editor.load_history(&path));
        Ok(Self { lines: Lines::Terminal(editor.into()), redirection: None })
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.lines, Lines::Terminal(_))
    }

    pub fn offer(&mut self, words: Words) {
        if let Lines::Terminal(editor) = &mut self.lines {
            editor.set_helper(Some(words));
        }
    }

    /// `None` at the end of the input. In a script, a definition goes on over the lines that are indented.
    pub fn ask(&mut self, prompt: &str) -> Option<String> {
        match &mut self.lines {
            Lines::Terminal(editor) => match editor.readline(prompt) {
                Err(ReadlineError::Interrupted) => self.ask(prompt),
                line => line.ok(),
            },
            Lines::Script(lines) => {
                let mut line = lines.next()?.ok()?;
                let is_indented = |next: &io::Result<Vec<u8>>| {
                    next.as_ref().is_ok_and(|next| next.starts_with(b" ") || next.starts_with(b"\t"))
                };
                let text = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.trim().to_owned();
                let is_a_definition = ["def ", "prop "].iter().any(|word| text(&line).starts_with(word));
                while is_a_definition && let Some(Ok(more)) = lines.next_if(is_indented) {
                    line.extend([b'\n'].into_iter().chain(more));
                }
                Some(text(&line))
            }
        }
    }

    pub fn say(&mut self, text: &str) -> Result<(), Diagnostic> {
        let Some((_, held)) = &mut self.redirection else { return output::print(text) };
        held.push_str(text);
        Ok(())
    }

    /// Writes what has been redirected so far.
    pub fn flush(&self) -> Result<(), Diagnostic> {
        self.redirection
            .as_ref()
            .map_or(Ok(()), |(path, text)| output::write(Some(path), |out| out.write_all(text.as_bytes())))
    }
}

impl Drop for Prompt {
    fn drop(&mut self) {
        // A history that cannot be kept is no reason to fail.
        if let (Lines::Terminal(editor), Some(path)) = (&mut self.lines, history_file()) {
            path.parent().map(std::fs::create_dir_all);
            let _ = editor.append_history(&path);
        }
    }
}

impl Opponent for Prompt {
    fn tell(&mut self, line: &str) {
        // If the output is broken, the next answer says so.
        let _ = self.say(&format!("{line}\n"));
    }

    fn choose(&mut self, question: &str, options: &[String]) -> Option<usize> {
        self.tell(question);
        (1..).zip(options).for_each(|(number, option)| self.tell(&format!("{number:>4}  {option}")));
        loop {
            let answer = self.ask("play> ").filter(|answer| !["quit", "q"].contains(&answer.trim()))?;
            match answer.trim().parse::<usize>() {
                Ok(number) if (1..=options.len()).contains(&number) => return Some(number - 1),
                _ => output::tell(&format!("type a number from 1 to {}, or `quit`\n", options.len())),
            }
        }
    }
}
