//! Makes the nodes of a proctype, in the order in which Spin numbers them.

use std::ops::Range;

use super::{Flow, Kind, Marks, Node, NodeId};
use crate::front::promela::syntax::{Basic, Braces, Name, Program, Purpose, Stmt, StmtKind};
use crate::source::tokens::Parsed;
use crate::source::{Diagnostic, Span};

static NOTHING: Basic = Basic::Print(Vec::new());

/// Some statements as nodes.
struct Fragment {
    first: NodeId,
    /// The nodes whose `next` is whatever follows. The last of them ends the fragment.
    exits: Vec<NodeId>,
}

struct Builder<'p> {
    program: &'p Program,
    proctype: usize,
    flow: Flow<'p>,
    /// The scope of each label.
    scopes: Vec<&'p [usize]>,
    gotos: Vec<(NodeId, &'p Name, &'p [usize])>,
    /// For each loop that is open, the `break`s out of it.
    breaks: Vec<Vec<NodeId>>,
    /// Every `goto` and `break`.
    jumps: Vec<NodeId>,
    is_in_d_step: bool,
}

impl<'p> Flow<'p> {
    pub fn of(program: &'p Program, proctype: usize) -> Parsed<Self> {
        let flow = Flow { nodes: Vec::new(), start: 0, labels: Vec::new() };
        let (scopes, gotos, breaks, jumps) = Default::default();
        let mut builder = Builder { program, proctype, flow, scopes, gotos, breaks, jumps, is_in_d_step: false };
        let own = &program.proctypes[proctype];
        let body = (!own.body.is_empty()).then(|| builder.sequence(&own.body, false)).transpose()?;
        let end = builder.add(Kind::End, None, own.end);
        (builder.flow.nodes[end].marks.end, builder.flow.nodes[end].next) = (true, end);
        body.iter().for_each(|body| builder.link(body, end));
        builder.resolve_jumps()?;
        let mut flow = builder.flow;
        flow.refuse_jump_loops()?;
        flow.start = body.and_then(|body| flow.landing(body.first, false)).unwrap_or(end);
        flow.pass_marks_on();
        Ok(flow)
    }

    /// No process stands at the first statement of an option, so Spin gives its labels to where that leads.
    fn pass_marks_on(&mut self) {
        let firsts =
            self.nodes.iter().flat_map(|node| if let Kind::Choice(firsts) = &node.kind { &firsts[..] } else { &[] });
        let passed = firsts
            .flat_map(|first| self.options(*first).into_iter().map(|step| (self.target(step), self[*first].marks)));
        for (target, marks) in passed.collect::<Vec<_>>() {
            self.nodes[target].marks.add(marks);
        }
    }
}

impl<'p> Builder<'p> {
    fn add(&mut self, kind: Kind<'p>, stmt: Option<&'p Stmt>, span: Span) -> NodeId {
        let (escapes, marks) = Default::default();
        self.flow.nodes.push(Node {
            kind,
            next: 0,
            holds: false,
            is_in_atomic: false,
            d_step: None,
            escapes,
            marks,
            stmt,
            span,
        });
        self.flow.nodes.len() - 1
    }

    fn link(&mut self, fragment: &Fragment, next: NodeId) {
        // A `goto` or a `break` gets its own target afterwards.
        fragment.exits.iter().for_each(|exit| self.flow.nodes[*exit].next = next);
    }

    fn since(&self, first: NodeId) -> Range<NodeId> {
        first..self.flow.nodes.len()
    }

    /// There must be a statement. In an option, Spin drops a `skip` that follows one, or a `printf`.
    fn sequence(&mut self, stmts: &'p [Stmt], is_option: bool) -> Parsed<Fragment> {
        let is_skip = |stmt: &Stmt, or_print: bool| match &stmt.kind {
            _ if !stmt.labels.is_empty() => false,
            StmtKind::Basic(Basic::Condition(value)) => {
                matches!(value.kind, crate::front::promela::syntax::ExprKind::Number(1))
            }
            StmtKind::Basic(Basic::Print(_)) => or_print && stmt.text.starts_with("print"),
            _ => false,
        };
        let drops_skips = is_option && self.program.proctypes[self.proctype].purpose == Purpose::Process;
        let mut whole = self.stmt(&stmts[0])?;
        for (index, stmt) in stmts.iter().enumerate().skip(1) {
            let next = self.stmt(stmt)?;
            if !(drops_skips && index + 1 < stmts.len() && is_skip(stmt, false) && is_skip(&stmts[index - 1], true)) {
                self.link(&whole, next.first);
                whole.exits = next.exits;
            }
        }
        Ok(whole)
    }

    fn stmt(&mut self, stmt: &'p Stmt) -> Parsed<Fragment> {
        let single = |this: &mut Self, kind| Fragment::of(this.add(kind, Some(stmt), stmt.span));
        let mut fragment = match &stmt.kind {
            StmtKind::Basic(basic) => single(self, Kind::Basic(basic)),
            StmtKind::Goto(_) | StmtKind::Break => {
                let node = single(self, Kind::Jump).first;
                self.jumps.push(node);
                match &stmt.kind {
                    StmtKind::Goto(label) => self.gotos.push((node, label, &stmt.scope)),
                    _ => self
                        .breaks
                        .last_mut()
                        .ok_or_else(|| Diagnostic::at(stmt.span, "this `break` is in no loop"))?
                        .push(node),
                }
                Fragment::of(node)
            }
            StmtKind::Choice { repeats, options } => self.choice(stmt, *repeats, options)?,
            StmtKind::Block(_, inner) if inner.is_empty() => {
                return Err(Diagnostic::at(stmt.span, "there is no statement in these braces").hint("add `skip`"));
            }
            StmtKind::Block(braces, inner) => self.block(stmt, *braces, inner)?,
            StmtKind::Unless(main, escape) => self.unless(stmt, main, escape)?,
        };
        // A label that matters needs a node where a process can stand.
        let matters = |label: &Name| {
            let Marks { end, accept, progress } = Marks::of(&label.text);
            end || accept || progress || self.program.watched_labels.contains(&(self.proctype, label.text.clone()))
        };
        if matches!(stmt.kind, StmtKind::Goto(_) | StmtKind::Break) && stmt.labels.iter().any(matters) {
            let skip = single(self, Kind::Basic(&NOTHING)).first;
            self.flow.nodes[skip].next = std::mem::replace(&mut fragment.first, skip);
        }
        let node = match stmt.kind {
            StmtKind::Choice { repeats: true, .. } => self.flow[fragment.first].next,
            _ => fragment.first,
        };
        for label in &stmt.labels {
            let is_same =
                |((own, _), scope): &(&(&Name, NodeId), &&[usize])| own.text == label.text && **scope == &*stmt.scope;
            if let Some(((first, _), _)) = self.flow.labels.iter().zip(&self.scopes).find(is_same) {
                return Err(Diagnostic::at(label.span, format!("the label `{}` stands twice", label.text))
                    .place(first.span, "first here"));
            }
            self.flow.labels.push((label, node));
            self.scopes.push(&stmt.scope);
            self.flow.nodes[node].marks.add(Marks::of(&label.text));
        }
        Ok(fragment)
    }

    fn choice(&mut self, stmt: &'p Stmt, repeats: bool, options: &'p [Vec<Stmt>]) -> Parsed<Fragment> {
        let is_else = |option: &&Vec<Stmt>| matches!(option[0].kind, StmtKind::Basic(Basic::Else));
        if let Some(second) = options.iter().filter(is_else).nth(1) {
            return Err(Diagnostic::at(second[0].span, "this choice has an `else` already"));
        }
        self.breaks.extend(repeats.then(Vec::new));
        let built = options.iter().map(|option| Ok((is_else(&option), self.sequence(option, true)?)));
        let mut built = built.collect::<Parsed<Vec<_>>>()?;
        built.sort_by_key(|(is_else, _)| *is_else);
        let choice = self.add(
            Kind::Choice(built.iter().map(|(_, option)| self.entry(option.first)).collect()),
            Some(stmt),
            stmt.span,
        );
        let join = self.add(Kind::Jump, None, stmt.span);
        built.iter().for_each(|(_, option)| self.link(option, join));
        if !repeats {
            return Ok(Fragment { first: choice, exits: vec![join] });
        }
        let exit = self.add(Kind::Jump, None, stmt.span);
        self.flow.nodes[join].next = choice;
        self.breaks.pop().into_iter().flatten().for_each(|own| self.flow.nodes[own].next = exit);
        Ok(Fragment { first: join, exits: vec![exit] })
    }

    fn block(&mut self, stmt: &'p Stmt, braces: Braces, stmts: &'p [Stmt]) -> Parsed<Fragment> {
        let is_process = self.program.proctypes[self.proctype].purpose == Purpose::Process;
        let (first, is_d_step) = (self.flow.nodes.len(), braces == Braces::DStep && is_process && !self.is_in_d_step);
        let was_in_d_step = self.is_in_d_step;
        self.is_in_d_step |= is_d_step;
        let (inner, nodes) = (self.sequence(stmts, false)?, self.since(first));
        self.is_in_d_step = was_in_d_step;
        let entry = self.entry(inner.first);
        if is_d_step {
            let node = self.add(Kind::DStep(entry), Some(stmt), stmt.span);
            self.link(&inner, node);
            self.flow.nodes[nodes].iter_mut().for_each(|own| own.d_step = Some(node));
            return Ok(Fragment::of(node));
        }
        if braces != Braces::Plain && !self.is_in_d_step {
            let outside_d_steps = self.flow.nodes[nodes].iter_mut().filter(|own| own.d_step.is_none());
            outside_d_steps.for_each(|own| (own.holds, own.is_in_atomic) = (true, true));
            inner.exits.last().into_iter().for_each(|last| self.flow.nodes[*last].holds = false);
        }
        Ok(Fragment { first: self.add(Kind::Choice(vec![entry]), Some(stmt), stmt.span), exits: inner.exits })
    }

    /// A `do` begins with the jump to its head, which is no step.
    fn entry(&self, first: NodeId) -> NodeId {
        if matches!(self.flow[first], Node { kind: Kind::Jump, stmt: None, .. }) {
            self.flow[first].next
        } else {
            first
        }
    }

    fn unless(&mut self, stmt: &'p Stmt, main: &'p [Stmt], escape: &'p [Stmt]) -> Parsed<Fragment> {
        if self.is_in_d_step {
            return Err(Diagnostic::at(stmt.span, "`unless` inside `d_step` is not supported")
                .hint("Spin ignores it there: use `atomic`"));
        }
        let first = self.flow.nodes.len();
        let (main, nodes, escape) = (self.sequence(main, false)?, self.since(first), self.sequence(escape, false)?);
        let is_join = |own: &Node| matches!(own, Node { kind: Kind::Jump, stmt: None, .. });
        self.flow.nodes[nodes]
            .iter_mut()
            .filter(|own| own.d_step.is_none() && !is_join(own))
            .for_each(|own| own.escapes.insert(0, escape.first));
        let (node, join) = (
            self.add(Kind::Unless(self.entry(main.first)), Some(stmt), stmt.span),
            self.add(Kind::Jump, None, stmt.span),
        );
        [main, escape].iter().for_each(|side| self.link(side, join));
        Ok(Fragment { first: node, exits: vec![join] })
    }

    fn resolve_jumps(&mut self) -> Parsed<()> {
        for &(node, name, scope) in &self.gotos {
            let named = self.flow.labels.iter().zip(&self.scopes).filter(|((own, _), _)| own.text == name.text);
            let nearness =
                |own: &[usize]| (own.iter().zip(scope).take_while(|(a, b)| a == b).count(), scope.starts_with(own));
            let ((_, target), _) = named.max_by_key(|(_, own)| nearness(own)).ok_or_else(|| {
                let known = self.flow.labels.iter().map(|(own, _)| &*own.text);
                Diagnostic::at(name.span, format!("there is no label `{}`", name.text)).suggest(
                    &name.text,
                    known,
                    "a jump stays inside its proctype",
                )
            })?;
            self.flow.nodes[node].next = *target;
        }
        for &jump in &self.jumps {
            let (own, target) = (&self.flow[jump], &self.flow[self.flow[jump].next]);
            if own.d_step != target.d_step {
                return Err(Diagnostic::at(own.span, "this jumps into a `d_step`, or out of one").hint("use `atomic`"));
            }
            self.flow.nodes[jump].holds = own.is_in_atomic && target.is_in_atomic;
        }
        Ok(())
    }
}

impl Fragment {
    fn of(node: NodeId) -> Self {
        Self { first: node, exits: vec![node] }
    }
}
