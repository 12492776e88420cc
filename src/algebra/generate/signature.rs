//! Writes `signature.rs`.

use itertools::Itertools;

use super::code::Code;
use super::names::Names;
use crate::algebra::{Operator, Relation, Role, Signature};

pub fn write(signature: &Signature, names: &Names) -> String {
    let mut code = Code::default();
    for (module, kind, constants) in [
        ("sort", "SortId", names.sorts.iter().map(|(constant, _)| constant).collect_vec()),
        ("operator", "OperatorId", names.operators.iter().map(|(_, constant)| constant).collect()),
    ] {
        code.block(format!("pub mod {module}"), |code| {
            code.line(format!("use forsooth::algebra::{kind};\n"));
            for (number, constant) in constants.iter().enumerate() {
                code.line(format!("pub const {constant}: {kind} = {kind}({number});"));
            }
        });
        code.line("");
    }
    code.block("pub fn signature() -> Signature", |code| {
        code.block("Signature", |code| {
            code.line(format!("name: {:?}.into(),", signature.name));
            code.line(format!(
                "extensions: vec![{}],",
                signature.extensions.iter().map(|own| format!("{own:?}.into()")).format(", ")
            ));
            code.line(format!(
                "process: {},\nignores_case: {},",
                names.sort(signature.process),
                signature.ignores_case
            ));
            list(code, "dialects", &signature.dialects, |code, dialect| {
                let spellings =
                    dialect.spellings.iter().map(|(symbol, text)| format!("({symbol:?}.into(), {text:?}.into())"));
                code.line(format!(
                    "Dialect {{ name: {:?}.into(), spellings: vec![{}] }},",
                    dialect.name,
                    spellings.format(", ")
                ));
            });
            list(code, "sorts", &signature.sorts, |code, sort| {
                let element = sort.element.map_or("None".into(), |element| format!("Some({})", names.sort(element)));
                code.line(format!("Sort {{ name: {:?}.into(), element: {element} }},", sort.name));
            });
            list(code, "operators", &signature.operators, |code, own| {
                code.nested("Operator {", "},", |code| operator(code, own, names))
            });
            list(
                code,
                "relations",
                &signature.relations,
                |code, Relation { name, kind, subject, has_label, has_target, stratum }| {
                    code.nested("Relation {", "},", |code| {
                        code.line(format!(
                            "name: {name:?}.into(),\nkind: RelationKind::{kind:?},\nsubject: {},",
                            names.sort(*subject)
                        ));
                        code.line(format!("has_label: {has_label},\nhas_target: {has_target},\nstratum: {stratum},"));
                    });
                },
            );
        });
    });
    let imports =
        ["Defines", "DefinitionKind", "Dialect", "Operator", "Relation", "RelationKind", "Role", "Signature", "Sort"];
    code.file(
        "What the engine must know of the algebra, beside its syntax and its rules.",
        &[("forsooth::algebra", &imports)],
    )
}

fn list<T>(code: &mut Code, field: &str, items: &[T], write: impl Fn(&mut Code, &T)) {
    code.nested(format!("{field}: vec!["), "],", |code| items.iter().for_each(|item| write(code, item)));
}

/// Leaves out what is as by default. No operator has every field set.
fn operator(code: &mut Code, operator: &Operator, names: &Names) {
    let Operator { name, sort, fields, role, is_injection, is_static, active, has_laws } = operator;
    code.line(format!("name: {name:?}.into(),\nsort: {},", names.sort(*sort)));
    let role_text = format!("{role:?}").replace("kind: ", "kind: DefinitionKind::");
    let others = [
        (!fields.is_empty(), format!("fields: vec![{}],", fields.iter().map(|field| names.sort(*field)).format(", "))),
        (*role != Role::Plain, format!("role: Role::{role_text},")),
        (*is_injection, "is_injection: true,".into()),
        (*is_static, "is_static: true,".into()),
        (!active.is_empty(), format!("active: vec!{active:?},")),
        (*has_laws, "has_laws: true,".into()),
    ];
    others.iter().filter(|(is_set, _)| *is_set).for_each(|(_, line)| code.line(line));
    code.line("..Operator::default()");
}
