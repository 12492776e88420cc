//! Finds the grammars that the parser cannot take.

use std::collections::HashSet;

use itertools::Itertools;

use super::grammar::{Fixity, Grammar, Production, Symbol};
use crate::algebra::{Role, Signature, SortId};
use crate::source::Diagnostic;

/// Ambiguity is undecidable, so the search for a text with two readings has these bounds.
const LONGEST_FORM: usize = 16;
const MOST_FORMS: usize = 2000;

pub fn check(grammar: &Grammar) -> Result<(), Diagnostic> {
    for production in &grammar.productions {
        check_shape(production)?;
    }
    let mut cleared = HashSet::new();
    for sort in grammar.sort_ids() {
        check_left_recursion(grammar, &mut vec![sort], &mut cleared)?;
    }
    if let Some(sort) = grammar.shortest().iter().position(Option::is_none).map(|index| &grammar.sorts[index]) {
        let error = Diagnostic::at(sort.span, format!("every term of sort `{}` has another in it", sort.name));
        return Err(error.hint("add a production that ends the recursion, such as a constant"));
    }
    let pairs = grammar.productions.iter().array_combinations().filter(|[first, second]| first.sort == second.sort);
    pairs.into_iter().try_for_each(|[first, second]| check_pair(grammar, first, second))
}

fn check_shape(production: &Production) -> Result<(), Diagnostic> {
    let has_operand = production.has_left_operand() || production.has_right_operand();
    let (message, hint) = match production.fixity {
        _ if production.symbols[production.has_left_operand().into()..].iter().all(Symbol::may_be_empty) => {
            ("this production can match without reading anything of its own", "give it a symbol")
        }
        None if production.has_left_operand() && production.has_right_operand() => {
            ("this operator is ambiguous without a level", "add `left N` or `right N`; a higher N binds more tightly")
        }
        None if production.has_left_operand() => {
            ("this production is left-recursive, and has no level", "add `postfix N`")
        }
        None if has_operand => {
            ("this operator is ambiguous without a level", "add `prefix N`; a higher N binds more tightly")
        }
        Some(_) if !has_operand => {
            ("this production has a level, but no operand of its own sort at either end", "remove the level")
        }
        Some(Fixity::Left(_)) if !production.has_left_operand() => {
            ("this operator has no left operand", "give its level with `prefix`")
        }
        Some(Fixity::Right(_)) if !production.has_right_operand() => {
            ("this operator has no right operand", "give its level with `postfix`")
        }
        _ => return Ok(()),
    };
    Err(Diagnostic::at(production.span, message).hint(hint))
}

/// The sorts that some symbols can start with.
fn first_sorts(symbols: &[Symbol]) -> Vec<SortId> {
    let leading = symbols.iter().take_while_inclusive(|symbol| symbol.may_be_empty());
    let of_one = |symbol: &Symbol| match symbol {
        Symbol::Field(sort) => vec![*sort],
        Symbol::Collection(collection) => first_sorts(&collection.element),
        Symbol::Optional(inner) => first_sorts(inner),
        _ => Vec::new(),
    };
    leading.flat_map(of_one).collect()
}

fn check_left_recursion(
    grammar: &Grammar,
    path: &mut Vec<SortId>,
    cleared: &mut HashSet<SortId>,
) -> Result<(), Diagnostic> {
    let sort = path[path.len() - 1];
    for production in grammar.productions_of(sort).map(|id| &grammar[id]).filter(|own| !own.has_left_operand()) {
        for first in first_sorts(&production.symbols) {
            if let Some(start) = path.iter().position(|own| *own == first) {
                let cycle = path[start..].iter().chain([&first]).map(|own| &grammar[*own].name).join(" starts with ");
                let error = Diagnostic::at(production.span, format!("this syntax is left-recursive: {cycle}"));
                return Err(error.hint("put a symbol first, or make it an operator of one sort, with a level"));
            }
            if !cleared.contains(&first) {
                path.push(first);
                check_left_recursion(grammar, path, cleared)?;
                path.pop();
            }
        }
    }
    cleared.insert(sort);
    Ok(())
}

fn check_pair(grammar: &Grammar, first: &Production, second: &Production) -> Result<(), Diagnostic> {
    let both = |message: String| Diagnostic::at(second.span, message).place(first.span, "the other");
    if first.dialect.zip(second.dialect).is_some_and(|(one, other)| one != other) {
        return Ok(());
    }
    if let (Some(Fixity::Left(one)), Some(Fixity::Right(other))) | (Some(Fixity::Right(one)), Some(Fixity::Left(other))) =
        (first.fixity, second.fixity)
        && one == other
    {
        return Err(both(format!("this syntax is ambiguous: level {one} groups both to the left and to the right"))
            .hint("give the two operators different levels"));
    }
    let own = |production: &Production| production.symbols[production.has_left_operand().into()..].to_vec();
    let dialect = first.dialect.or(second.dialect);
    match common_text(grammar, dialect, own(first), own(second))
        .filter(|_| first.has_left_operand() == second.has_left_operand())
    {
        Some(text) => {
            let before =
                if first.has_left_operand() { format!("{} ", grammar[first.sort].name) } else { String::new() };
            Err(both(format!("this syntax is ambiguous: two productions can both read `{before}{text}`"))
                .hint("give one a symbol or a token of its own"))
        }
        None => Ok(()),
    }
}

/// Looks for a text that two rows of symbols both match, by expanding whichever fronts differ.
fn common_text(grammar: &Grammar, dialect: Option<usize>, first: Vec<Symbol>, second: Vec<Symbol>) -> Option<String> {
    let expansions = |form: &[Symbol]| {
        let fronts = match form.first() {
            Some(Symbol::Callee(sort)) => vec![vec![Symbol::Field(*sort)]],
            Some(Symbol::Optional(inner)) => vec![Vec::new(), inner.clone()],
            Some(Symbol::Collection(collection)) => vec![Vec::new(), collection.element.clone()],
            Some(Symbol::Field(sort)) => {
                let is_usable =
                    |own: &&Production| !own.has_left_operand() && own.dialect.is_none_or(|own| Some(own) == dialect);
                grammar
                    .productions_of(*sort)
                    .map(|id| &grammar[id])
                    .filter(is_usable)
                    .map(|own| own.symbols.clone())
                    .collect()
            }
            _ => Vec::new(),
        };
        fronts
            .into_iter()
            .map(|front| [&front, &form[1..]].concat())
            .filter(|form| form.len() <= LONGEST_FORM)
            .collect_vec()
    };
    let (mut pending, mut seen) = (std::collections::VecDeque::from([(first, second, Vec::new())]), HashSet::new());
    while let Some((first, second, mut text)) = pending.pop_front().filter(|_| seen.len() < MOST_FORMS) {
        if !seen.insert((first.clone(), second.clone())) {
            continue;
        }
        match (first.first(), second.first()) {
            (None, None) => return Some(text.join(" ")),
            (Some(one), Some(other)) if one == other => {
                text.extend(match one {
                    Symbol::Literal(own) => Some(own.clone()),
                    Symbol::Field(sort) | Symbol::Callee(sort) => Some(grammar[*sort].name.clone()),
                    _ => None,
                });
                pending.push_back((first[1..].to_vec(), second[1..].to_vec(), text));
            }
            _ => {
                pending.extend(expansions(&first).into_iter().map(|form| (form, second.clone(), text.clone())));
                pending.extend(expansions(&second).into_iter().map(|form| (first.clone(), form, text.clone())));
            }
        }
    }
    None
}

/// Each definition must be one that some call can reach, and that a file can hold.
pub fn check_definitions(grammar: &Grammar, signature: &Signature) -> Result<(), Diagnostic> {
    let mut defines_a_process = false;
    for (operator, production) in signature.operators.iter().zip(&grammar.productions) {
        let Role::Definition(defines) = operator.role else { continue };
        let caller = signature.caller(operator.fields[defines.body], defines.parameters.is_some());
        defines_a_process |= operator.fields[defines.body] == signature.process;
        let sorts = defines.parameters.zip(caller.and_then(|call| Some((call.operator, call.arguments?))));
        if let Some((parameters, (call, arguments))) = sorts {
            let [from, to] = [operator.fields[parameters], signature[call].fields[arguments]]
                .map(|list| signature.sorts[list.0].element.unwrap_or(list));
            if signature.injections(from, to).is_none() {
                let message = format!(
                    "a parameter of sort {} cannot stand for an argument of sort {}",
                    grammar[from].name, grammar[to].name
                );
                let hint = format!("make {} one of the productions of {}", grammar[from].name, grammar[to].name);
                return Err(Diagnostic::at(production.span, message).place(grammar[call].span, "the call").hint(hint));
            }
        }
    }
    if defines_a_process {
        return Ok(());
    }
    let process = &grammar[signature.process];
    let hint = format!("add an item such as `name:Name \"=\" body:{} defines`", process.name);
    Err(Diagnostic::at(process.span, "no production defines a process, so no file can hold one").hint(hint))
}
