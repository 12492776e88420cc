//! What a rule file can say, and what is said of a bad one.

mod support;

use forsooth::front::Settings;
use itertools::Itertools;
use support::{load_in, try_load_in, try_rules};

const BASE: &str = r#"algebra toy for ".toy"
file Item*
sort Item ::= name:Name "=" body:Process ";" defines
sort Process ::= "nil" | Name "." Process prefix 30 | Process "+" Process left 10 | name:Name calls
var P, Q: Process
var a, b: Name
relation step ::= Process "-" Name "->" Process
rule prefix: a.P -a-> P
"#;

#[test]
fn a_bad_rule_file_gets_a_located_error() {
    let cases = [
        ("rule r: P -a-> P' --- P + Q -a-> Q'", "9:34", "`Q'` is unbound"),
        ("rule r: P + Q -P-> Q", "9:16", "sort mismatch: `P` is a Process, but a Name is needed"),
        ("rule r: a.P -b-> Q --- P + nil -b-> Q", "9:9", "is not on a subterm"),
        ("rule r: P -a-> P'  P' -b-> Q' --- P + Q -b-> Q'", "9:20", "is not on a subterm"),
        ("rule r: not P + Q -a-> --- P + Q -b-> nil  if b = b", "9:51", "unbound"),
        ("rule r: not a.P -a-> --- a.P -a-> nil", "9:13", "not stratified"),
        ("rule r: R -a-> P --- R + Q -a-> P", "9:9", "`R` is not declared"),
        ("rule prefix: nil + a.P -a-> P", "9:6", "two rules are named"),
        ("sort Process ::= Process \"|\" Process", "9:18", "ambiguous without a level"),
        ("sort Process ::= Process \"|\" Process right 10", "9:18", "both to the left and to the right"),
        ("sort Process ::= Name", "9:18", "two productions can both read `Name`"),
        ("sort Process ::= Other \"!\"\nsort Other ::= Process \"?\"", "10:16", "left-recursive"),
        ("sort Process ::= Proces \"!\"", "9:18", "did you mean `Process`"),
        ("sort Loop ::= \"(\" Loop \")\"", "9:6", "has another in it"),
        ("token Big = `[A-Z`", "9:13", "no regular expression"),
        ("function f(Name): Name\n  f(a) = b", "10:10", "`b` is unbound"),
        ("rul r: nil -a-> nil", "9:1", "unexpected `rul`"),
        ("comment \"#", "9:9", "not closed"),
    ];
    for (added, place, cause) in cases {
        let error = try_rules(&format!("{BASE}{added}")).err().unwrap_or_else(|| panic!("{added}"));
        assert!(error.contains(&format!("rules.sos:{place}\n")) && error.contains(cause), "{added}\n{error}");
    }
}

#[test]
fn collections_functions_and_errors() {
    let added = r#"
sort Process ::= "queue" "[" List<Name> "]" | "tally" "{" Map<Name "=" Number> "}" | "fail" Name
var xs: List<Name>
var t: Map<Name, Number>
var n: Number
function last(List<Name>): Name
    last([a]) = a
    last(a : xs) = last(xs)
    last([]) = error "the queue is empty"
rule pop: queue [a : xs] -a-> queue [xs]
rule spend: a in keys(t)  if n = t(a), n > 0 --- tally {t} -a-> tally {update(t, a, n - 1)}
rule fail: fail a -last([])-> nil
"#;
    let language = try_rules(&format!("{BASE}{added}")).unwrap_or_else(|errors| panic!("{errors}"));
    let size = |text| load_in(&language, text, &Settings::default()).size();
    assert_eq!(size("P = queue [a, b, a];"), (4, 3));
    assert_eq!(size("P = tally {a = 2, b = 1};"), (6, 7));
    let failing = load_in(&language, "P = a.fail b;", &Settings::default());
    assert_eq!(failing.size_with(&support::interpreted().resources).unwrap_err().message, "the queue is empty");
}

/// Each word of each rule file and model is dropped or replaced now and then.
#[test]
fn damaged_files_never_panic() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut damaged = |text: &str| {
        let mut words = text.split(' ').collect_vec();
        let places = words.iter().positions(|word| !word.is_empty()).collect_vec();
        let [one, other] = [(); 2].map(|()| *rng.choice(&places).unwrap());
        words[one] = if rng.bool() { "" } else { words[other] };
        words.join(" ")
    };
    let mut accepted = 0;
    for algebra in &support::terms::ALGEBRAS {
        let (text, sound) = (support::read(algebra.rules), support::rules(algebra.rules));
        for seed in 0..60 {
            let model = algebra.model(seed);
            let readings = try_rules(&damaged(&text)).ok().map(|rules| (rules, model.clone()));
            for (rules, model) in readings.into_iter().chain([(sound.clone(), damaged(&model))]) {
                let Ok(loaded) =
                    try_load_in(&rules, &model, &Settings { as_terms: true, ..support::process("System") })
                else {
                    continue;
                };
                let resources =
                    forsooth::check::Resources { max_states: Some(200), ..support::interpreted().resources };
                accepted += usize::from(loaded.size_with(&resources).is_ok());
            }
        }
    }
    assert!(accepted > 50);
}
