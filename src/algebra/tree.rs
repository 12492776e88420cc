//! What a parser makes of a model's text: terms that still know where they stand.

use std::rc::Rc;

use super::OperatorId;
use crate::source::{Diagnostic, Span};

/// How deeply a model's terms may nest. Each alternative of a sum counts as a level.
pub const MAX_DEPTH: usize = 5000;

#[derive(Clone, Debug)]
pub struct Tree(Rc<Branch>);

#[derive(Debug)]
pub struct Branch {
    pub kind: TreeKind,
    pub children: Vec<Tree>,
    pub span: Span,
    depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TreeKind {
    Operator(OperatorId),
    Word(String),
    /// The digits.
    Number(String),
    List,
    Set,
    /// The children are its keys and values in turn.
    Map,
    /// It stands for a tree that is nested too deeply.
    TooDeep,
}

impl Tree {
    pub fn new(kind: TreeKind, children: Vec<Self>, span: Span) -> Self {
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Self(Rc::new(Branch { kind: TreeKind::TooDeep, children: Vec::new(), span, depth }));
        }
        Self(Rc::new(Branch { kind, children, span, depth }))
    }

    pub fn operator(&self) -> Option<OperatorId> {
        if let TreeKind::Operator(id) = self.kind { Some(id) } else { None }
    }

    /// The text of a word, or of the word that is all there is in a tree.
    pub fn word(&self) -> &str {
        match (&self.kind, &self.children[..]) {
            (TreeKind::Word(text), _) => text,
            (_, [only]) => only.word(),
            _ => "",
        }
    }

    /// Every word in it.
    pub(super) fn words(&self) -> Vec<String> {
        match &self.kind {
            TreeKind::Word(text) => vec![text.clone()],
            _ => super::deeper(|| self.children.iter().flat_map(Self::words).collect()),
        }
    }

    pub(super) fn check_depth(&self) -> Result<(), Diagnostic> {
        if self.kind == TreeKind::TooDeep { Err(too_deep(self.span)) } else { Ok(()) }
    }
}

impl std::ops::Deref for Tree {
    type Target = Branch;

    fn deref(&self) -> &Branch {
        &self.0
    }
}

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::at(
        Span { end: span.end.min(span.start + 1), ..span },
        format!("this is nested more than {MAX_DEPTH} levels deep"),
    )
    .hint("give names to some of its parts")
}

/// A model's file, or one term.
#[derive(Debug, Default)]
pub struct Parsed {
    pub trees: Vec<Tree>,
    pub asides: Vec<(Aside, Span)>,
}

/// Text in a model's file that is not part of the algebra.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aside {
    Property,
    /// An instruction to another tool.
    Command,
}
