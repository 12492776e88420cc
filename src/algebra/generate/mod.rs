//! Writes an algebra as a Cargo project: the same syntax and rules, as Rust.

mod clause;
mod code;
mod names;
mod rules;
mod signature;
mod syntax;
mod terms;

use askama::Template;
use heck::ToKebabCase;
use include_dir::{Dir, include_dir};

use super::Calculus;
use super::sos::Algebra;
use names::Names;

/// The project carries Forsooth's own source, so it builds wherever Forsooth came from.
static FOLDERS: [(&str, Dir); 2] =
    [("src", include_dir!("$CARGO_MANIFEST_DIR/src")), ("templates", include_dir!("$CARGO_MANIFEST_DIR/templates"))];
const FILES: [(&str, &str); 4] = [
    ("Cargo.lock", LOCK),
    ("Cargo.toml", include_str!("../../../Cargo.toml")),
    ("LICENSE-APACHE", include_str!("../../../LICENSE-APACHE")),
    ("LICENSE-MIT", include_str!("../../../LICENSE-MIT")),
];
const LOCK: &str = include_str!("../../../Cargo.lock");

#[derive(Template)]
#[template(path = "front-end/Cargo.toml.txt", escape = "none")]
struct Manifest<'p> {
    package: &'p str,
}

#[derive(Template)]
#[template(path = "front-end/README.md", escape = "none")]
struct Readme<'p> {
    package: &'p str,
    extension: &'p str,
}

#[derive(Template)]
#[template(path = "front-end/main.rs", escape = "none")]
struct Main {
    library: String,
}

/// Each file's path in the project, and its text. `text` is the algebra's rule file.
pub fn project(algebra: &Algebra, text: &str) -> Vec<(String, String)> {
    let (signature, names) = (algebra.signature(), &Names::of(algebra));
    let package = &format!("forsooth-{}", names::ascii(&signature.name, "algebra").to_kebab_case());
    let extension = &names::ascii(&signature.extensions[0], "txt");
    let own = [
        ("Cargo.toml", render(&Manifest { package })),
        ("Cargo.lock", LOCK.into()),
        (".gitignore", "/target\n".into()),
        ("README.md", render(&Readme { package, extension })),
        ("rules.sos", text.into()),
        ("src/main.rs", render(&Main { library: package.replace('-', "_") })),
        ("src/lib.rs", include_str!("../../../templates/front-end/lib.rs").into()),
        ("src/signature.rs", signature::write(signature, names)),
        ("src/terms.rs", terms::write(algebra, names, text)),
        ("src/lexer.rs", syntax::lexer(algebra, names)),
        ("src/parser.rs", syntax::parser(algebra, names)),
        ("src/printer.rs", syntax::printer(algebra, names)),
        ("src/rules.rs", rules::write(algebra, names, text)),
    ];
    let mut vendored = FILES.map(|(path, text)| (path.to_owned(), text)).to_vec();
    let mut pending: Vec<_> = FOLDERS.iter().map(|(top, folder)| (top, folder)).collect();
    while let Some((top, folder)) = pending.pop() {
        pending.extend(folder.dirs().map(|inner| (top, inner)));
        vendored.extend(
            folder.files().filter_map(|file| Some((format!("{top}/{}", file.path().display()), file.contents_utf8()?))),
        );
    }
    let vendored = vendored.into_iter().map(|(path, text)| (format!("vendor/forsooth/{path}"), text.into()));
    own.into_iter().map(|(path, text)| (path.into(), text)).chain(vendored).collect()
}

fn render(template: &impl Template) -> String {
    template.render().expect("the templates only print strings") + "\n"
}
