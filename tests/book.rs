//! The book's and the README's commands print what they are shown to print.
//!
//! A block fenced as `LANGUAGE NAME` is saved under that name, and `LANGUAGE NAME continued` is added to
//! it. A `console` block is one command and its output.
//! What they write to `pictures/` must be what the book has there.
//! With `UPDATE_BOOK=1`, the output is rewritten instead of compared.

mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

/// What differs from run to run is replaced by a typical value.
fn steady(line: &str) -> String {
    let fields = [("\"seconds\":", "0.01,"), ("\"bytes\":", "20000,"), ("\"engine\":", "\"interpret\",")];
    if let Some((field, value)) = fields.iter().find(|(field, _)| line.trim_start().starts_with(field)) {
        return format!("  {field} {value}");
    }
    match line.strip_suffix(" s").and_then(|rest| rest.rsplit_once(", ")) {
        Some((counts, seconds)) if seconds.parse::<f64>().is_ok() => format!("{counts}, 0.01 s"),
        _ => line.into(),
    }
}

fn run(folder: &Path, command: &str) -> String {
    let arguments = command.strip_prefix("$ forsooth ").or(command.strip_prefix("$ cargo run --release -- ")).unwrap();
    let (arguments, script) =
        arguments.split_once(" < ").map_or((arguments, None), |(own, script)| (own, Some(script)));
    let mut forsooth = Command::new(env!("CARGO_BIN_EXE_forsooth"));
    script.map(|script| forsooth.stdin(fs::File::open(folder.join(script)).unwrap()));
    let output =
        forsooth.args(support::words(arguments)).env("FORSOOTH_CACHE", folder).current_dir(folder).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    text.trim_end().lines().map(|line| steady(line) + "\n").collect()
}

#[test]
fn every_command_prints_what_is_shown() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("examples/algebras")).unwrap();
    fs::create_dir(folder.path().join("pictures")).unwrap();
    for example in support::example_files() {
        fs::copy(&example, folder.path().join(example.strip_prefix(support::root()).unwrap())).unwrap();
    }
    let mut commands = 0;
    for page in support::files_in("book/src", "md").into_iter().chain([support::root().join("README.md")]) {
        let shown = fs::read_to_string(&page).unwrap();
        let mut blocks = shown.split("```").map(|block| match block.split_once('\n') {
            Some((fence, text)) if let [_, name, more @ ..] = &fence.split(' ').collect_vec()[..] => {
                let path = folder.path().join(name);
                let before = if more == ["continued"] { fs::read_to_string(&path).unwrap() } else { String::new() };
                fs::write(path, before + text).unwrap();
                block.to_owned()
            }
            Some(("console", session)) => {
                commands += 1;
                let command = session.lines().next().unwrap();
                format!("console\n{command}\n{}", run(folder.path(), command))
            }
            _ => block.to_owned(),
        });
        let actual = blocks.join("```");
        if std::env::var_os("UPDATE_BOOK").is_some() {
            fs::write(&page, actual).unwrap();
        } else {
            assert!(shown == actual, "{} should read:\n{actual}", page.display());
        }
    }
    for picture in fs::read_dir(folder.path().join("pictures")).unwrap().map(Result::unwrap) {
        let kept = support::root().join("book/src/pictures").join(picture.file_name());
        if std::env::var_os("UPDATE_BOOK").is_some() {
            fs::copy(picture.path(), &kept).unwrap();
        }
        assert!(fs::read(&kept).unwrap() == fs::read(picture.path()).unwrap(), "{} is out of date", kept.display());
    }
    assert!(commands >= 10);
}
