//! Puts an algebra together from the declarations of its rule file.

use std::collections::HashMap;

use itertools::Itertools;

use super::compile::{self, Compiler};
use super::declaration::{Declaration, Name, Part};
use super::grammar::{SortKind, Symbol};
use super::lexicon::Lexicon;
use super::notation::{Notation, RESERVED};
use super::rules::{Clause, Function, Rule, Rules};
use super::sorts::Sorts;
use super::written::Reader;
use super::{Algebra, analysis, wellformed};
use crate::algebra::{Dialect, Relation, RelationKind, Signature, Sort, SortId};
use crate::source::{Diagnostic, Span};

/// The checks on a grammar compare its sorts, and its productions, in pairs.
const MOST_SORTS: usize = 100;
const MOST_PRODUCTIONS: usize = 1000;
const MOST_RELATIONS: usize = 16;

/// A declaration, with its place and the dialect whose section it is in.
pub struct Entry<'t> {
    pub declaration: Declaration<'t>,
    pub dialect: Option<usize>,
    pub span: Span,
}

/// Runs a job on each item, and gathers all the errors.
fn each<T, U>(
    items: impl IntoIterator<Item = T>,
    job: impl FnMut(T) -> Result<U, Diagnostic>,
) -> Result<Vec<U>, Vec<Diagnostic>> {
    let (results, errors): (Vec<_>, Vec<_>) = items.into_iter().map(job).partition_result();
    if errors.is_empty() { Ok(results) } else { Err(errors) }
}

pub fn build(entries: &[Entry], text: &str, start: Span) -> Result<Algebra, Vec<Diagnostic>> {
    each(entries, check_section)?;
    let mut sorts = declare_sorts(entries)?;
    let (mut signature, item, notations) = header(entries, &mut sorts, start).map_err(|error| vec![error])?;
    let (variables, functions) = declare_names(entries, &mut sorts)?;
    sorts.grammar.collection(SortKind::Set(item));
    sorts.grammar.order_productions();
    signature.operators.clone_from(&sorts.operators);
    let element = |kind| if let SortKind::List(element) | SortKind::Set(element) = kind { Some(element) } else { None };
    signature.sorts =
        sorts.grammar.sorts.iter().map(|sort| Sort { name: sort.name.clone(), element: element(sort.kind) }).collect();
    wellformed::check(&sorts.grammar)
        .and_then(|()| wellformed::check_definitions(&sorts.grammar, &signature))
        .map_err(|error| vec![error])?;

    let ignores_case = signature.ignores_case;
    let lexicons = each(signature.dialects.iter_mut().enumerate(), |(index, dialect)| {
        let own = entries.iter().filter(|entry| entry.dialect.is_none_or(|own| own == index));
        let lexical =
            own.filter_map(|entry| if let Declaration::Lexical(own) = &entry.declaration { Some(own) } else { None });
        Lexicon::new(&sorts, (item, index, dialect), &lexical.collect_vec(), ignores_case)
    })?;
    let notation = Notation::new(&sorts.grammar, &signature, item, variables, notations, &functions);
    let rules = read_rules(entries, text, &notation, &signature, functions)?;
    analysis::analyse(&rules, &mut signature).map_err(|error| vec![error])?;
    Ok(Algebra::new(signature, sorts.grammar, item, lexicons, notation.relations, rules))
}

fn check_section(entry: &Entry) -> Result<(), Diagnostic> {
    match entry.declaration {
        Declaration::Dialect(_) | Declaration::Lexical(_) | Declaration::Sort(..) => Ok(()),
        _ if entry.dialect.is_none() => Ok(()),
        _ => Err(Diagnostic::at(entry.span, "a dialect can only change the syntax")
            .hint("move this before the first `dialect`")),
    }
}

fn declare_sorts(entries: &[Entry]) -> Result<Sorts, Vec<Diagnostic>> {
    let mut sorts = Sorts::new();
    let mut alternatives = Vec::new();
    for entry in entries {
        let declared = match &entry.declaration {
            Declaration::Sort(name, own) => sorts
                .declare(*name, SortKind::Terms)
                .map(|sort| alternatives.extend(own.iter().map(|one| (sort, one, entry.dialect)))),
            Declaration::Lexical(super::declaration::Lexical::Token(name, _)) => {
                sorts.declare(*name, SortKind::Token).map(drop)
            }
            _ => Ok(()),
        };
        declared.map_err(|error| vec![error])?;
        if sorts.grammar.sorts.len() > MOST_SORTS || alternatives.len() > MOST_PRODUCTIONS {
            let message = format!("an algebra can have at most {MOST_SORTS} sorts and {MOST_PRODUCTIONS} productions");
            return Err(vec![Diagnostic::at(entry.span, message)]);
        }
    }
    each(alternatives, |(sort, alternative, dialect)| sorts.add(sort, alternative, dialect))?;
    Ok(sorts)
}

/// The signature without its sorts and operators, the sort of a file's items, and how each relation is written.
fn header(
    entries: &[Entry],
    sorts: &mut Sorts,
    start: Span,
) -> Result<(Signature, SortId, Vec<Vec<Symbol>>), Diagnostic> {
    let (mut heading, mut item, mut ignores_case) = (None, None, false);
    let (mut dialects, mut relations, mut notations) = (Vec::<Dialect>::new(), Vec::<Relation>::new(), Vec::new());
    for entry in entries {
        let is_second = match &entry.declaration {
            Declaration::Algebra(name, extensions) => heading.replace((name, extensions)).is_some(),
            Declaration::File(name) => item.replace(sorts.named(*name)?).is_some(),
            Declaration::IgnoreCase => std::mem::replace(&mut ignores_case, true),
            Declaration::Dialect(name) => {
                dialects.push(Dialect { name: name.text.into(), spellings: Vec::new() });
                !dialects.iter().map(|dialect| &dialect.name).all_unique()
            }
            Declaration::Relation(..) if relations.len() == MOST_RELATIONS => {
                return Err(Diagnostic::at(
                    entry.span,
                    format!("an algebra can have at most {MOST_RELATIONS} relations"),
                ));
            }
            Declaration::Relation(kind, name, parts) => {
                let (relation, symbols) = relation(sorts, *kind, *name, parts, relations.first())?;
                relations.push(relation);
                notations.push(symbols);
                !relations.iter().map(|relation| &relation.name).all_unique() || !notations.iter().all_unique()
            }
            _ => false,
        };
        if is_second {
            return Err(Diagnostic::at(entry.span, "this is declared twice").hint("keep one"));
        }
    }
    let missing = |keyword: &str, example: &str| {
        Diagnostic::at(start, format!("the rule file has no `{keyword}`"))
            .hint(format!("add a line such as `{example}`"))
    };
    let (name, extensions) = heading.ok_or_else(|| missing("algebra", "algebra mine for \".mine\""))?;
    let process = relations
        .first()
        .ok_or_else(|| missing("relation", "relation step ::= Process \"-\" Action \"->\" Process"))?
        .subject;
    let item = item.ok_or_else(|| missing("file", "file Definition*"))?;
    dialects.extend(dialects.is_empty().then(|| Dialect { name: name.text.into(), spellings: Vec::new() }));
    let extensions = extensions.iter().map(|extension| extension.text.trim_start_matches('.').into()).collect();
    let (name, sorts, operators) = (name.text.into(), Vec::new(), Vec::new());
    Ok((Signature { name, extensions, dialects, sorts, operators, relations, process, ignores_case }, item, notations))
}

fn relation(
    sorts: &mut Sorts,
    kind: RelationKind,
    name: Name,
    parts: &[Part],
    first: Option<&Relation>,
) -> Result<(Relation, Vec<Symbol>), Diagnostic> {
    let symbols = sorts.symbols(parts, &mut Vec::new())?;
    let bad = |message: &str, hint: &str| Err(Diagnostic::at(name.span, message).hint(hint));
    let subject = match symbols[..] {
        [Symbol::Field(subject), Symbol::Literal(_), ..] if sorts.grammar[subject].kind == SortKind::Terms => subject,
        _ => {
            return bad(
                "a relation must start with a sort of terms, and then a symbol",
                "write it as in `Process \"-\" Action \"->\" Process`",
            );
        }
    };
    let has_target = symbols.last() == Some(&Symbol::Field(subject));
    let labels = Symbol::fields(&symbols).len() - 1 - usize::from(has_target);
    match kind {
        _ if labels > 1 => bad("a relation can have only one label", "make a sort that holds both"),
        RelationKind::Auxiliary | RelationKind::Ends if first.is_none() => {
            bad("the relation of the model's steps must come first", "declare it with `relation`")
        }
        RelationKind::Steps | RelationKind::Ends if first.is_some_and(|first| first.subject != subject) => bad(
            "this must be about the same sort as the first relation",
            "`auxiliary` declares one that only rules ask about",
        ),
        RelationKind::Steps if !has_target => {
            bad("a step must end in the sort that it starts from", "`predicate` declares a relation with no target")
        }
        _ => Ok((
            Relation { name: name.text.into(), kind, subject, has_label: labels == 1, has_target, stratum: 0 },
            symbols,
        )),
    }
}

type Variables = HashMap<String, SortId>;

/// The variables, and the functions without their clauses.
fn declare_names(entries: &[Entry], sorts: &mut Sorts) -> Result<(Variables, Vec<Function>), Vec<Diagnostic>> {
    let symbols = sorts.grammar.productions.iter().flat_map(|production| Symbol::all_in(&production.symbols));
    let keywords =
        symbols.filter_map(|symbol| if let Symbol::Literal(text) = symbol { Some(text.clone()) } else { None });
    let mut taken: HashMap<_, _> = keywords.chain(RESERVED.map(Into::into)).map(|word| (word, "a keyword")).collect();
    let mut claim = |name: &Name, kind| match taken.insert(name.text.into(), kind) {
        Some(other) => {
            Err(Diagnostic::at(name.span, format!("`{}` is {other} already", name.text)).hint("choose another name"))
        }
        None => Ok(name.text.to_owned()),
    };
    let (mut variables, mut functions) = (HashMap::new(), Vec::new());
    each(entries, |entry| {
        match &entry.declaration {
            Declaration::Variables(names, sort) => {
                for name in names {
                    variables.insert(claim(name, "a variable")?, sorts.sort(sort)?);
                }
            }
            Declaration::Function { name, parameters, result, .. } => functions.push(Function {
                name: claim(name, "a function")?,
                parameters: parameters.iter().map(|sort| sorts.sort(sort)).try_collect()?,
                result: sorts.sort(result)?,
                clauses: Vec::new(),
            }),
            _ => {}
        }
        Ok(())
    })?;
    Ok((variables, functions))
}

fn read_rules(
    entries: &[Entry],
    text: &str,
    notation: &Notation,
    signature: &Signature,
    functions: Vec<Function>,
) -> Result<Rules, Vec<Diagnostic>> {
    fn on_an_operator<T>(clause: Clause<T>) -> Result<Clause<T>, Diagnostic> {
        let error = Diagnostic::at(clause.span, "this must be about one operator, not about every term");
        clause.operator().map(|_| clause).ok_or(error)
    }
    let (mut rules, mut clauses) = (Rules::default(), Vec::new());
    each(entries, |entry| {
        let reader = |tokens| Reader::new((notation, signature, &functions), text, tokens);
        match &entry.declaration {
            Declaration::Rule(name, _) if rules.rules.iter().any(|rule| rule.name == name.text) => {
                return Err(
                    Diagnostic::at(name.span, format!("two rules are named `{}`", name.text)).hint("rename one")
                );
            }
            Declaration::Rule(name, body) => {
                let written = reader(body)?.rule()?;
                let (relation, clause) = (written.result.relation, compile::rule(notation, written)?);
                if clause.operator().is_some_and(|id| matches!(signature[id].role, crate::algebra::Role::Call { .. })) {
                    return Err(
                        Diagnostic::at(name.span, "a call needs no rule").hint("it does whatever its definition does")
                    );
                }
                rules.rules.push(Rule { name: name.text.into(), relation, clause });
            }
            Declaration::Function { clauses: body, .. } => {
                clauses.push(Vec::new());
                let index = clauses.len() - 1;
                for written in reader(body)?.clauses(index)? {
                    clauses[index].push(Compiler::clause(notation, written, false, |compiler, result| match result {
                        Ok(tree) => compiler.expr(&tree).map(Ok),
                        Err(message) => Ok(Err(message)),
                    })?);
                }
            }
            Declaration::Law(body) => {
                rules.laws.push(on_an_operator(Compiler::clause(
                    notation,
                    reader(body)?.law()?,
                    false,
                    |compiler, tree| compiler.expr(&tree),
                )?)?);
            }
            Declaration::Refusal(body) => {
                rules.refusals.push(on_an_operator(Compiler::clause(
                    notation,
                    reader(body)?.refusal()?,
                    false,
                    |_, reason| Ok(reason),
                )?)?);
            }
            _ => {}
        }
        Ok(())
    })?;
    rules.functions =
        functions.into_iter().zip(clauses).map(|(function, clauses)| Function { clauses, ..function }).collect();
    Ok(rules)
}
