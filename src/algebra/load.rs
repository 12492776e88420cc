//! Turns a parsed file into terms: finds which definition each name means, and picks the process.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::machine::Definition;
use super::{
    Calculus, Caller, Defines, DefinitionKind, Fault, Head, Machine, OperatorId, Outcome, Role, Signature, SortId,
    Term, Tree, TreeKind, deeper,
};
use crate::source::{Diagnostic, Span};

/// One run reports no more than this.
const MOST_ERRORS: usize = 20;
const MOST_SUGGESTED: usize = 12;

/// Parses text from the command line as a term of a sort.
pub(super) type TermReader<'r> = &'r dyn Fn(SortId, Span) -> Result<Tree, Diagnostic>;

/// What the user has chosen. Each span is a text from the command line.
pub(super) struct Choices<'c> {
    pub process: Option<(&'c str, Span)>,
    pub constants: Vec<(&'c str, Span)>,
    pub read: TermReader<'c>,
}

pub(super) struct Loaded {
    pub machine: Machine,
    pub root: Term,
    pub name: String,
    pub span: Span,
}

struct Entry {
    name: Tree,
    operator: OperatorId,
    defines: Defines,
    sort: SortId,
    parameters: Vec<Tree>,
    body: Tree,
    /// The definition that it is local to.
    parent: Option<usize>,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Unused,
    Started,
    Done,
}

struct Loader {
    machine: Machine,
    signature: Arc<Signature>,
    entries: Vec<Entry>,
    /// The definitions by parent, name and sort.
    visible: HashMap<(Option<usize>, Term, SortId), usize>,
    /// The first spelling of each word, if case is ignored.
    spellings: HashMap<String, Term>,
    parameters: HashSet<Term>,
    /// The processes that are called, but not yet read.
    wanted: Vec<usize>,
    /// Every term as written, for the algebra's objections.
    written: Vec<(Term, Span)>,
    errors: Vec<Diagnostic>,
}

/// Where a tree stands.
struct Scope {
    definition: Option<usize>,
    /// The names declared around it, unless any name will do.
    declared: Option<Vec<Term>>,
    /// Whether the definition's parameters hide other names.
    has_parameters: bool,
}

/// Only the definitions that the chosen process needs are read, and so only they can be wrong.
pub(super) fn load(machine: Machine, items: &[Tree], choices: &Choices, file: Span) -> Result<Loaded, Vec<Diagnostic>> {
    let (entries, visible, spellings, parameters, wanted, written, errors) = Default::default();
    let signature = machine.signature.clone();
    let mut loader = Loader { machine, signature, entries, visible, spellings, parameters, wanted, written, errors };
    let result = loader.run(items, choices, file);
    let mut errors = loader.errors;
    match result {
        Ok((root, name, span)) if errors.is_empty() => return Ok(Loaded { machine: loader.machine, root, name, span }),
        Ok(_) => {}
        Err(Fault::Error(error)) => errors.push(*error),
        Err(Fault::OutOfMemory) => errors.push(Diagnostic::at(file, "the model's terms are too large to hold")),
    }
    errors.sort_by_key(|error| error.places.first().map(|(span, _)| *span));
    Err(errors.into_iter().dedup().take(MOST_ERRORS).collect())
}

pub(super) fn machine_for(calculus: Arc<dyn Calculus>, dialect: usize) -> Machine {
    /// Laws and abbreviations can make a short file stand for very much.
    const LOADING_BYTES: u64 = 1 << 30;
    let mut machine = Machine::new(calculus, dialect);
    machine.budget = LOADING_BYTES;
    machine
}

impl Loader {
    fn run(&mut self, items: &[Tree], choices: &Choices, file: Span) -> Outcome<(Term, String, Span)> {
        items.iter().try_for_each(Tree::check_depth)?;
        let others = self.collect(items, None);
        for (name, text) in &choices.constants {
            self.set_constant(name, *text, choices.read)?;
        }
        let scope = &mut Scope { definition: None, declared: Some(Vec::new()), has_parameters: false };
        let others = others.iter().map(|item| self.lower(item, scope)).try_collect()?;
        self.machine.items = self.machine.terms.unordered(Head::Set, others);

        let root = self.root(choices, file)?;
        let mut called = Vec::new();
        while let Some(index) = self.wanted.pop() {
            self.define(index)?;
            called.push(index);
        }
        if !self.errors.is_empty() {
            return Ok(root);
        }
        for (term, span) in std::mem::take(&mut self.written) {
            let objection = self.machine.objection(term).map_err(|fault| at(fault, span))?;
            let objection = objection.filter(|_| !self.awaits_arguments(term));
            self.errors.extend(objection.map(|reason| Diagnostic::at(span, reason)));
        }
        // Most unguarded recursion shows here, before any search.
        self.machine.settle(root.0).map_err(|fault| at(fault, root.2))?;
        for index in called {
            if let Some(call) = self.call_with_own_parameters(index)? {
                self.machine.settle(call)?;
            }
        }
        Ok(root)
    }

    /// Enters the definitions among some items, and returns the other items.
    fn collect(&mut self, items: &[Tree], parent: Option<usize>) -> Vec<Tree> {
        let mut others = Vec::new();
        for item in items {
            let Some((operator, &Role::Definition(defines))) = item.operator().map(|id| (id, &self.signature[id].role))
            else {
                others.push(item.clone());
                continue;
            };
            let elements =
                |field: Option<usize>| field.map_or(Vec::new(), |field| item.children[field].children.clone());
            let (name, index) = (item.children[defines.name].clone(), self.entries.len());
            let ((sort, body), word) = (
                self.as_called(self.signature[operator].fields[defines.body], &item.children[defines.body]),
                self.word(name.word()),
            );
            if let Some(earlier) = self.visible.insert((parent, word, sort), index)
                && defines.kind != DefinitionKind::Again
            {
                let error = Diagnostic::at(name.span, format!("`{}` is defined twice", name.word()));
                self.errors.push(error.place(self.entries[earlier].name.span, "first defined here").hint("rename one"));
            }
            self.machine.definitions.push(Definition { span: name.span, parameters: Vec::new(), body: Term::NOTHING });
            let parameters = elements(defines.parameters);
            self.entries.push(Entry {
                name,
                operator,
                defines,
                sort,
                parameters,
                body,
                parent,
                progress: Progress::Unused,
            });
            others.extend(deeper(|| self.collect(&elements(defines.locals), Some(index))));
        }
        others
    }

    /// A definition's body as a term of the sort in which it is called, with that sort.
    fn as_called(&self, sort: SortId, body: &Tree) -> (SortId, Tree) {
        let called = self.signature.caller(sort, false).map_or(sort, |caller| self.signature[caller.operator].sort);
        let injections = self.signature.injections(sort, called).into_iter().flatten();
        (called, injections.fold(body.clone(), |inner, id| Tree::new(TreeKind::Operator(id), vec![inner], body.span)))
    }

    fn word(&mut self, text: &str) -> Term {
        if !self.signature.ignores_case {
            return self.machine.terms.word(text);
        }
        *self.spellings.entry(text.to_lowercase()).or_insert_with(|| self.machine.terms.word(text))
    }

    /// Putting an argument in for a parameter must leave alone the names in the constants that a body uses.
    fn word_in(&mut self, text: &str, scope: &Scope) -> Term {
        let word = self.word(text);
        let parameters = scope
            .definition
            .filter(|_| scope.has_parameters)
            .map_or(Vec::new(), |own| self.entries[own].parameters.clone());
        if parameters.iter().any(|own| self.word(own.word()) == word) {
            let parameter = self.machine.terms.parameter(word);
            self.parameters.insert(parameter);
            return parameter;
        }
        word
    }

    /// Nothing can be said against a term until its own arguments are known.
    fn awaits_arguments(&self, term: Term) -> bool {
        let terms = &self.machine.terms;
        let is_process =
            |field: &&Term| terms.operator(**field).is_some_and(|id| self.signature[id].sort == self.signature.process);
        let data = terms.fields(term).iter().filter(|field| !is_process(field)).copied().collect_vec();
        self.parameters.iter().any(|parameter| self.machine.occurs(*parameter, &data))
    }

    /// The definitions in force that are, or are not, of processes, in the order written.
    fn in_force(&self, of_processes: bool) -> Vec<usize> {
        let indices = self.visible.values().copied();
        indices.filter(|index| (self.entries[*index].sort == self.signature.process) == of_processes).sorted().collect()
    }

    fn names<'n>(&'n self, indices: &'n [usize]) -> impl Iterator<Item = &'n str> + Clone {
        indices.iter().map(|index| self.entries[*index].name.word())
    }

    fn named(&mut self, name: &str, among: &[usize]) -> Vec<usize> {
        let word = self.word(name);
        let is_it = |index: &usize| {
            self.visible.get(&(self.entries[*index].parent, word, self.entries[*index].sort)) == Some(index)
        };
        among.iter().copied().filter(is_it).collect()
    }

    fn set_constant(&mut self, name: &str, text: Span, read: TermReader) -> Outcome<()> {
        let constants = self.in_force(false);
        let Some(&index) = self.named(name, &constants).first() else {
            let error = Diagnostic::new(format!("--set: there is no constant `{name}`"));
            return Err(error
                .suggest(name, self.names(&constants), "it can change what the file defines, but no process")
                .into());
        };
        let sort = self.signature[self.entries[index].operator].fields[self.entries[index].defines.body];
        self.entries[index].body = self.as_called(sort, &read(sort, text)?).1;
        Ok(())
    }

    fn root(&mut self, choices: &Choices, file: Span) -> Outcome<(Term, String, Span)> {
        let processes = self.in_force(true);
        let index = match choices.process {
            None => self.default_root(&processes, file)?,
            Some((name, span)) => match self.named(name, &processes)[..] {
                [first, ref others @ ..] if others.is_empty() || self.entries[first].parent.is_none() => first,
                [] => {
                    let main = processes.iter().copied().find(|index| self.is_main(*index));
                    let tree = (choices.read)(self.signature.process, span)?;
                    return Ok((
                        self.lower(&tree, &mut Scope { definition: main, declared: None, has_parameters: false })?,
                        name.into(),
                        span,
                    ));
                }
                ref several => {
                    let error = Diagnostic::new(format!("several processes are named `{name}`")).hint("rename one");
                    return Err(several
                        .iter()
                        .fold(error, |error, own| error.place(self.entries[*own].name.span, ""))
                        .into());
                }
            },
        };
        let name = self.entries[index].name.clone();
        self.want(index);
        self.define(index)?;
        let root = match self.call_with_own_parameters(index)? {
            Some(call) if !self.is_main(index) => call,
            _ if self.is_main(index) || self.entries[index].parameters.is_empty() => {
                self.machine.definitions[index].body
            }
            _ => {
                let error = Diagnostic::at(name.span, format!("`{}` has parameters", name.word()));
                return Err(error.hint("give its arguments after the file's name and a colon, as in a call").into());
            }
        };
        Ok((root, name.word().into(), name.span))
    }

    fn is_main(&self, index: usize) -> bool {
        self.entries[index].defines.kind == DefinitionKind::Main
    }

    /// The main process, or else the one that no other calls and that needs all the others.
    fn default_root(&mut self, processes: &[usize], file: Span) -> Outcome<usize> {
        let (mut callees, mut is_called) = (vec![Vec::new(); self.entries.len()], vec![false; self.entries.len()]);
        for &caller in processes {
            let mut pending = vec![self.entries[caller].body.clone()];
            while let Some(tree) = pending.pop() {
                callees[caller].extend(self.callee(&tree, Some(caller)).filter(|callee| *callee != caller));
                pending.extend(tree.children.iter().cloned());
            }
            callees[caller].iter().for_each(|callee| is_called[*callee] = true);
        }
        let those = |test: &dyn Fn(usize) -> bool| processes.iter().copied().filter(|own| test(*own)).collect_vec();
        let (mut needed, mut pending) = (HashSet::new(), those(&|own| !is_called[own]));
        while let Some(next) = pending.pop() {
            pending.extend(callees[next].iter().filter(|callee| needed.insert(**callee)));
        }
        let ranked = [those(&|own| self.is_main(own)), those(&|own| !needed.contains(&own))];
        match ranked.iter().find(|candidates| !candidates.is_empty()).map(|candidates| &candidates[..]) {
            None => Err(Diagnostic::at(file, "the file defines no process").into()),
            Some([only]) => Ok(*only),
            Some(several) => {
                let listed = self.names(several).take(MOST_SUGGESTED).map(|name| format!("`{name}`")).join(", ");
                let first = &self.entries[several[0]].name;
                let error = Diagnostic::at(first.span, format!("the file has several processes: {listed}"));
                Err(error.hint(format!("name one after the file, as in `FILE:{}`", first.word())).into())
            }
        }
    }

    /// The definition that a call means, seen from inside another.
    fn callee(&mut self, tree: &Tree, inside: Option<usize>) -> Option<usize> {
        let operator = tree.operator()?;
        let Role::Call { name, .. } = self.signature[operator].role else { return None };
        let word = self.word(tree.children[name].word());
        let mut scopes = std::iter::successors(Some(inside), |scope| Some(self.entries[(*scope)?].parent));
        scopes.find_map(|scope| self.visible.get(&(scope, word, self.signature[operator].sort)).copied())
    }

    fn caller(&self, index: usize) -> Option<Caller> {
        self.signature.caller(self.entries[index].sort, !self.entries[index].parameters.is_empty())
    }

    /// A call of a process whose parameters, if it has any, are names that can stand for themselves.
    fn call_with_own_parameters(&mut self, index: usize) -> Outcome<Option<Term>> {
        let Some(Caller { operator, name, arguments }) = self.caller(index) else { return Ok(None) };
        let Entry { defines, operator: definer, parameters, .. } = &self.entries[index];
        let sort =
            |operator: OperatorId, field: Option<usize>| field.map(|field| self.signature[operator].fields[field]);
        if !parameters.is_empty() && sort(*definer, defines.parameters) != sort(operator, arguments) {
            return Ok(None);
        }
        let (trees, scope) =
            (parameters.clone(), &mut Scope { definition: Some(index), declared: None, has_parameters: false });
        let names: Vec<_> = trees.iter().map(|tree| self.lower(tree, scope)).try_collect()?;
        let mut fields = vec![self.machine.terms.list(&names); self.signature[operator].fields.len()];
        fields[name] = self.name_of(index);
        self.machine.make(operator, &fields).map(Some)
    }

    fn name_of(&mut self, index: usize) -> Term {
        let word = self.machine.terms.word(self.entries[index].name.word());
        self.machine.terms.definition(word, index)
    }

    fn want(&mut self, index: usize) {
        if self.entries[index].progress == Progress::Unused {
            self.entries[index].progress = Progress::Started;
            self.wanted.push(index);
        }
    }

    fn define(&mut self, index: usize) -> Outcome<()> {
        let Entry { parameters, body, progress, .. } = &self.entries[index];
        if *progress == Progress::Done {
            return Ok(());
        }
        let (trees, body) = (parameters.clone(), body.clone());
        let has_parameters = !self.is_main(index);
        let unchecked = &mut Scope { definition: Some(index), declared: None, has_parameters };
        let mut parameters: Vec<_> = trees.iter().map(|tree| self.lower(tree, unchecked)).try_collect()?;
        for (_, again) in parameters.iter().zip(&trees).duplicates_by(|(term, _)| **term) {
            self.errors.push(
                Diagnostic::at(again.span, format!("two parameters are named `{}`", again.word())).hint("rename one"),
            );
        }
        let body = self
            .lower(&body, &mut Scope { definition: Some(index), declared: Some(parameters.clone()), has_parameters })?;
        for injection in self.parameter_injections(index) {
            parameters =
                parameters.iter().map(|name| self.machine.terms.intern(Head::Operator(injection), &[*name])).collect();
        }
        self.machine.definitions[index] = Definition { parameters, body, ..self.machine.definitions[index] };
        self.entries[index].progress = Progress::Done;
        Ok(())
    }

    /// What makes a definition's parameters terms of the sort of its arguments.
    fn parameter_injections(&self, index: usize) -> Vec<OperatorId> {
        let Entry { operator, defines, .. } = &self.entries[index];
        let element = |operator: OperatorId, field: Option<usize>| {
            self.signature.sorts[self.signature[operator].fields[field?].0].element
        };
        let arguments = self.caller(index).and_then(|call| element(call.operator, call.arguments));
        element(*operator, defines.parameters)
            .zip(arguments)
            .and_then(|(from, to)| self.signature.injections(from, to))
            .unwrap_or_default()
    }

    fn lower(&mut self, tree: &Tree, scope: &mut Scope) -> Outcome<Term> {
        tree.check_depth()?;
        let result = deeper(|| match &tree.kind {
            TreeKind::Word(text) => Ok(self.word_in(text, scope)),
            TreeKind::Number(digits) => {
                let too_large = |_| Diagnostic::new("this number is too large").hint("numbers have 64 bits");
                Ok(self.machine.terms.number(digits.parse().map_err(too_large)?))
            }
            TreeKind::Operator(operator) => self.lower_operator(*operator, tree, scope),
            kind => {
                let elements: Vec<_> = tree.children.iter().map(|child| self.lower(child, scope)).try_collect()?;
                let terms = &mut self.machine.terms;
                match kind {
                    TreeKind::Set => Ok(terms.unordered(Head::Set, elements)),
                    TreeKind::Map => {
                        let entries = elements.chunks(2).map(|entry| terms.intern(Head::Entry, entry)).collect();
                        self.machine.map(entries)
                    }
                    _ => Ok(terms.list(&elements)),
                }
            }
        });
        result.map_err(|fault| at(fault, tree.span))
    }

    fn lower_operator(&mut self, operator: OperatorId, tree: &Tree, scope: &mut Scope) -> Outcome<Term> {
        let role = self.signature[operator].role.clone();
        let mut fields = vec![Term::NOTHING; tree.children.len()];
        let mut declared = Vec::new();
        if let Role::Binder { names, .. } = role {
            fields[names] = self.lower(&tree.children[names], &mut Scope { declared: None, ..*scope })?;
            declared = self.machine.declared(fields[names]);
        }
        for (index, child) in tree.children.iter().enumerate() {
            match role {
                Role::Binder { names, .. } if index == names => {}
                Role::Binder { scope: own, .. } if index == own => {
                    scope.declared.iter_mut().for_each(|outer| outer.extend(&declared));
                    fields[index] = self.lower(child, scope)?;
                    scope.declared.iter_mut().for_each(|outer| outer.truncate(outer.len() - declared.len()));
                }
                _ => fields[index] = self.lower(child, scope)?,
            }
        }
        let term = match role {
            Role::Call { name, arguments } => self.lower_call(operator, tree, (name, arguments), fields, scope)?,
            // After an error a field may be of the wrong sort, and no law may look at it.
            _ if !self.errors.is_empty() => self.machine.terms.intern(Head::Operator(operator), &fields),
            _ => self.machine.make(operator, &fields)?,
        };
        if let (Role::Bound, Some(declared)) = (role, &scope.declared)
            && !declared.contains(&term)
        {
            let names = declared.iter().map(|name| self.machine.show(*name)).collect_vec();
            let error = Diagnostic::at(tree.span, format!("`{}` is not declared here", tree.word()));
            self.errors.push(error.suggest(
                tree.word(),
                names.iter().map(String::as_str),
                "make it a parameter, or bind it",
            ));
        }
        if self.signature[operator].sort == self.signature.process {
            self.machine.spans.entry(term).or_insert(tree.span);
        }
        self.written.push((term, tree.span));
        Ok(term)
    }

    /// A call of a process stays a call. Any other is replaced by what it stands for.
    fn lower_call(
        &mut self,
        operator: OperatorId,
        tree: &Tree,
        (name, arguments): (usize, Option<usize>),
        mut fields: Vec<Term>,
        scope: &Scope,
    ) -> Outcome<Term> {
        let (word, sort) = (tree.children[name].word(), self.signature[operator].sort);
        let given = arguments.map_or(0, |field| tree.children[field].children.len());
        let error = match self.callee(tree, scope.definition) {
            None => {
                let kind = self.signature.sorts[sort.0].name.to_lowercase();
                let names = self.entries.iter().filter(|entry| entry.sort == sort).map(|entry| entry.name.word());
                Diagnostic::at(tree.children[name].span, format!("no {kind} named `{word}` is defined")).suggest(
                    word,
                    names.filter(|other| *other != word),
                    "define it",
                )
            }
            Some(index) if self.entries[index].parameters.len() != given => {
                let (wanted, place) = (self.entries[index].parameters.len(), self.entries[index].name.span);
                let plural = if wanted == 1 { "" } else { "s" };
                Diagnostic::at(tree.span, format!("`{word}` takes {wanted} argument{plural}, not {given}"))
                    .place(place, "defined here")
            }
            Some(index) if sort != self.signature.process && self.entries[index].progress == Progress::Started => {
                Diagnostic::at(tree.span, format!("`{word}` is defined in terms of itself"))
                    .hint("only processes may be recursive")
            }
            Some(index) => {
                fields[name] = self.name_of(index);
                let call = self.machine.terms.intern(Head::Operator(operator), &fields);
                if sort == self.signature.process {
                    self.want(index);
                    return if self.errors.is_empty() { self.machine.make(operator, &fields) } else { Ok(call) };
                }
                self.entries[index].progress = self.entries[index].progress.max(Progress::Started);
                self.define(index)?;
                return if self.errors.is_empty() { self.machine.body(call) } else { Ok(call) };
            }
        };
        self.errors.push(error);
        Ok(Term::NOTHING)
    }
}

fn at(fault: Fault, span: Span) -> Fault {
    match fault {
        Fault::Error(error) if error.places.is_empty() => error.place(span, "").into(),
        other => other,
    }
}
