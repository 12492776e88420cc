//! Random TSL models of a hub and three members. Most treat the members alike, and the rest nearly do.

use fastrand::Rng;
use itertools::Itertools;

/// Each list has what is symmetric first, and after `|` what is not.
const HUB_ACTIONS: &str =
    "owner := i; ¦ owner := 0; ¦ marks[i] := ~marks[i]; ¦ marks[i] := any; ¦ total := (total + 1) mod 3;
    ¦ for j : Id { marks[j] := false; } ¦ if owner > 0 { marks[owner] := true; } ¦ marks[owner] := false;
    ¦ assert (count j : Id . marks[j]) < 3; ¦ if owner = i { total := 0; } ¦ owner := any;
    | owner := 1; ¦ marks[2] := true; ¦ for j : Id { if marks[j] { owner := j; } } ¦ total := owner mod 3;
    ¦ if owner < i { owner := i; } ¦ marks[i mod 3 + 1] := true; ¦ for j : Id { marks[j] := total = 0; total := 1; }";
const MEMBER_ACTIONS: &str = "level := 1 - level; ¦ level := any; ¦ level := 0; ¦ assert level = 0 or friend != i;
    ¦ friend := i; ¦ friend := 0; ¦ level := level + 1; | level := i mod 2; ¦ friend := 3; ¦ assert i != 2 or level = 0;";
const GUARDS: &str = "true ¦ true ¦ hub.owner != i ¦ hub.owner = 0 ¦ ~hub.marks[i] ¦ member[i].level = 0
    ¦ (exists j : Id where j != i . ~hub.marks[j]) ¦ member[i].friend != hub.owner
    | hub.owner != 2 ¦ ~hub.marks[1] ¦ hub.owner <= i ¦ i != 3";
const INVARIANTS: &str = "(count j : Id . member[j].level = 1) < 3 ¦ forall j : Id . hub.marks[j] -> member[j].friend != j
    ¦ hub.owner = 0 or member[hub.owner].level = 0 or hub.total < 2 ¦ forall j : Id, k : Id . member[j].friend != k or member[k].friend != j or j = k
    | member[3].level = 0 or member[1].level = 1 ¦ hub.owner != 3 ¦ ~hub.marks[2] or hub.marks[1]";
const STARTS: &str = "0 ¦ 0 ¦ any | 1 ¦ 3";

pub fn model(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let mut pick = |list: &'static str| {
        let (alike, others) = list.split_once('|').unwrap();
        let choices = if random.u8(..12) == 0 { others } else { alike }.split('¦').collect_vec();
        choices[random.usize(..choices.len())].trim()
    };
    let last = match seed % 4 {
        0 => "member[i] : put(line, i);",
        1 => "hub : send(tell, owner); member[i] : recv(hub.tell, friend);",
        3 => "member[i] : send(claim, i); hub : recv(member[i].claim, owner);",
        _ => "hub : get(line), { marks[din] := true; }; member[i] : { level := 0; };",
    };
    let first = if seed % 4 == 2 { "put(line, i), " } else { "" };
    format!(
        "VERIFY Members {{ TYPE Id = 1..3; CHANNEL line[2] OF Id;
  PROCESS hub {{ 0..3 : owner = {}; ARRAY Id OF boolean : marks = false; 0..2 : total = 0; EQUATION Meet | Last; }}
  PROCESS member[i : Id] {{ 0..1 : level = 0; 0..3 : friend = 0; EQUATION Meet[i], Last[i]; }}
  SCHEME Meet[i : Id] {{ TRANSACTION meet {{
    AGENTS {{ member[i] : {first}{{ {} }}; hub : {{ {} }}; }} GUARD {}; }} }}
  SCHEME Last[i : Id] {{ TRANSACTION last {{ AGENTS {{ {last} }} GUARD {}; }} }}
  INVARIANT asked := {};
}}",
        pick(STARTS),
        pick(MEMBER_ACTIONS),
        pick(HUB_ACTIONS),
        pick(GUARDS),
        pick(GUARDS),
        pick(INVARIANTS),
    )
}
