//! Lines of Rust, indented as they are nested.

use std::collections::HashSet;

use itertools::Itertools;

#[derive(Default)]
pub struct Code {
    text: String,
    depth: usize,
}

impl Code {
    /// Adds one line, or several.
    pub fn line(&mut self, text: impl AsRef<str>) {
        for line in text.as_ref().split('\n') {
            self.text += format!("{}{line}", "    ".repeat(self.depth)).trim_end();
            self.text.push('\n');
        }
    }

    pub fn nested(&mut self, open: impl AsRef<str>, close: &str, inside: impl FnOnce(&mut Self)) {
        self.line(open);
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line(close);
    }

    /// A block after its header. As with rustfmt, the brace of a long header has a line of its own.
    pub fn block(&mut self, header: impl AsRef<str>, inside: impl FnOnce(&mut Self)) {
        let separator = if header.as_ref().contains('\n') { '\n' } else { ' ' };
        self.nested(format!("{}{separator}{{", header.as_ref()), "}", inside);
    }

    /// Quotes the rule file, without the margin that the lines after the first have there.
    pub fn comment(&mut self, text: &str) {
        let lines = text.lines().map(printable).collect_vec();
        let margin =
            lines.iter().skip(1).filter(|line| !line.is_empty()).map(|line| line.len() - line.trim_start().len());
        let margin = " ".repeat(margin.min().unwrap_or(0));
        lines.iter().for_each(|line| self.line(format!("// {}", line.strip_prefix(&margin).unwrap_or(line))));
    }

    pub fn text(&self) -> &str {
        self.text.trim_end()
    }

    /// A whole file. It imports, from each module, those of the names that the code uses.
    pub fn file(self, purpose: &str, imports: &[(&str, &[&str])]) -> String {
        let mut used = identifiers(&self.text);
        used.extend(used.contains(".make").then_some("Form"));
        let groups = imports.iter().chunk_by(|(module, _)| module.starts_with("crate"));
        let mut groups = groups.into_iter().map(|(_, group)| {
            let lines =
                group.map(
                    |(module, names)| match &names.iter().filter(|name| used.contains(**name)).collect_vec()[..] {
                        _ if *names == ["*"] => format!("use {module}::*;\n"),
                        [] => String::new(),
                        [only] => format!("use {module}::{only};\n"),
                        several => format!("use {module}::{{{}}};\n", several.iter().format(", ")),
                    },
                );
            lines.collect::<String>()
        });
        format!(
            "//! {purpose}\n\n{}\n{}\n",
            groups.by_ref().filter(|group| !group.is_empty()).join("\n"),
            self.text.trim()
        )
    }
}

/// The words of some code, less those in comments and strings. A word keeps the `::` or the dot before it.
pub fn identifiers(code: &str) -> HashSet<&str> {
    let pattern = regex_automata::meta::Regex::new(r#"//.*|"(\\.|[^"\\])*"|(::|\.)?[A-Za-z0-9_]+"#);
    pattern.iter().flat_map(|pattern| pattern.find_iter(code)).map(|found| &code[found.range()]).collect()
}

/// A line that stays inside a comment, and that the compiler takes there.
pub fn printable(line: &str) -> String {
    let is_harmless =
        |own: char| !own.is_control() && !matches!(own, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    line.replace('\t', "    ").replace(|own| !is_harmless(own), " ").trim_end().into()
}
