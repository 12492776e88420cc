//! A transition system as text for other tools.

use std::io::{self, Write};

use super::{Lts, TAU};
use crate::source::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Aldebaran, as CADP and mCRL2 read it.
    Aut,
    /// Graphviz.
    Dot,
}

impl Lts {
    /// Refuses a label that would be read back as something else.
    pub fn check_writable(&self, format: Format) -> Result<(), Diagnostic> {
        let is_misread =
            |label: &&String| *label == "tau" || (format == Format::Aut && (*label == "i" || label.contains('"')));
        match self.labels[1..].iter().find(is_misread) {
            Some(label) if label.contains('"') => {
                Err(Diagnostic::new(format!("cannot write the action `{label}`: the format has no way to quote `\"`")))
            }
            Some(label) => {
                let message =
                    format!("cannot write the visible action `{label}`: it would be read as the internal one");
                Err(Diagnostic::new(message).hint("rename it"))
            }
            None => Ok(()),
        }
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Aut => self.write_aut(out),
            Format::Dot => self.write_dot(out),
        }
    }

    fn write_aut(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "des ({},{},{})", self.initial, self.transition_count(), self.states().len())?;
        let labels: Vec<_> = self.labels.iter().map(|label| format!(",\"{label}\",")).collect();
        let (mut text, mut source, mut target) = (String::new(), itoa::Buffer::new(), itoa::Buffer::new());
        for state in self.states() {
            let source = source.format(state);
            for step in self.from(state) {
                text.extend(["(", source, &labels[step.label as usize], target.format(step.target), ")\n"]);
            }
            out.write_all(text.as_bytes())?;
            text.clear();
        }
        Ok(())
    }

    fn write_dot(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "digraph {{\n    node [shape=circle];\n    start [shape=point];\n    start -> {};",
            self.initial
        )?;
        let quoted = |label: &String| label.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let labels: Vec<_> = self.labels.iter().map(quoted).collect();
        for state in self.states() {
            for step in self.from(state) {
                let style = if step.label == TAU { ", style=dashed" } else { "" };
                writeln!(out, "    {state} -> {} [label=\"{}\"{style}];", step.target, labels[step.label as usize])?;
            }
        }
        writeln!(out, "}}")
    }
}
