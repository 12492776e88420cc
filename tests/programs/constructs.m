---- undefined is a value of its own: 2
var x: 0..1;
startstate end;
rule isundefined(x) ==> x := 0 end;
rule !isundefined(x) ==> undefine x end;
---- a record with an undefined part can be copied, compared and passed: 4
type r: record a: 0..1; b: boolean end;
var x, y: r;
function first(v: r): 0..1; begin return v.a end;
startstate x.a := 0; y := x end;
rule x = y ==> x.a := 1 - first(y) end;
rule x != y ==> y := x end;
---- an undefined value cannot be copied alone: ?, fails
var x, y: boolean;
startstate end;
rule begin x := y end;
---- a value parameter is a copy, and a var parameter is not: 5
var x, y: 0..3;
procedure p(a: 0..3; var b: 0..3); begin x := (x + 1) % 4; y := (a + b) % 4 end;
startstate x := 0; y := 0 end;
rule begin p(x, x) end;
---- an alias stays with its element: ?, fails
var a: array [0..1] of 0..2; i: 0..1;
startstate clear a; i := 0 end;
alias e: a[i] do rule e < 2 ==> i := 1 - i; e := e + 1 end end;
rule a[0] = 2 ==> alias v: a[i] + 0 do clear a; a[1] := v % 2 end end;
---- recursion, deeper than a short run goes: 14
var n: 0..12; f: 0..100;
function sum(k: 0..12): 0..100; begin if k = 0 then return 0 end; return k + sum(k - 1) end;
startstate n := 0; f := 0 end;
rule n < 12 ==> n := n + 1; f := sum(n) end;
rule begin n := 0; f := 1 - f % 2 end;
invariant n = 0 | sum(n) = n * (n + 1) / 2;
---- return leaves a loop, a procedure and a rule: 9
var a: array [0..3] of boolean; n: 0..4;
function first(): 0..4; var i: 0..4; begin
    i := 0;
    while i < 4 do if a[i] then return i end; i := i + 1 end;
    return 4
end;
procedure mark(); begin for i: 0..3 do if !a[i] then a[i] := true; return end end; clear a end;
startstate clear a; n := 0 end;
rule begin mark(); if n = 3 then return end; n := first() end;
rule first() = 0 ==> a[0] := false end;
invariant first() = 4 -> forall i: 0..3 do !a[i] end;
---- loops by steps, and downwards: 8
var x: 0..50; k: 0..3;
startstate x := 0; k := 0 end;
rule begin x := 0; for i := 0 to k by 2 do x := x + i + 1 end; k := (k + 1) % 4 end;
rule begin x := 0; for i := k to 1 do x := 2 * x + i end end;
---- arithmetic as in C: 15
var x: -7..7;
startstate x := -7 end;
rule x < 7 ==> assert x / 2 * 2 + x % 2 = x & (x % 2 <= 0 | x > 0); x := x + 1 end;
rule x = 7 ==> assert (x & 5) = 5 & (x ^ 2) = 5 & x >> 1 = 3 & (x - 6) << 2 = 4; x := -7 end;
---- switch, and a conditional: 9
type colour: enum { red, green, blue };
var c: colour; n: 0..3;
startstate c := red; n := 0 end;
rule switch c case red, blue: c := green; n := n = 3 ? 0 : n + 1 else c := n % 2 = 0 ? blue : red end end;
---- a long ruleset, and a long loop: 4
var a: array [0..2999] of boolean; k: 0..2999;
startstate for i: 0..2999 do a[i] := false end; k := 0 end;
ruleset i: 0..2999 do rule i = (k + 1000) % 3000 ==> a[k] := false; a[i] := true; k := i end end;
---- several start states: 4
var x: 0..9;
ruleset i: 0..2 do startstate assume i != 1; x := 2 * i end end;
startstate x := 9 end;
rule begin x := (x + 5) % 10 end;
---- a start state may fail: ?, fails
var x: 0..1;
startstate x := 0; assert x = 1 end;
rule begin x := 1 - x end;
---- an assumption about states leaves no deadlock: 2
var x: 0..3;
startstate x := 0 end;
rule x < 3 ==> x := x + 1 end;
assume x < 2;
---- an assumption in a rule may: ?, fails
var x: 0..3;
startstate x := 0 end;
rule begin assume x < 2; x := x + 1 end;
---- covers that are reached: 4
var x: 0..3;
startstate x := 0; cover "started" true end;
rule begin x := (x + 1) % 4; if x = 0 then cover "wraps" true end end;
cover "three" x = 3;
---- a cover that is not: ?, fails
var x: 0..3;
startstate x := 0 end;
rule begin x := (x + 2) % 4; cover "odd" x = 1 end;
---- liveness that holds: 4
var x: 0..3;
startstate x := 0 end;
ruleset d: 1..2 do rule begin x := (x + d) % 4 end end;
ruleset goal: 0..3 do liveness x = goal end;
---- liveness that fails: ?, fails
var x: 0..3;
startstate x := 0 end;
rule begin x := x % 3 + 1 end;
liveness x = 0;
---- self-loops alone are a deadlock: ?, fails
var x: 0..2; unread: boolean;
startstate x := 0; unread := false end;
rule x < 2 ==> x := x + 1 end;
rule begin unread := true end;
---- a step that changes only what nothing reads is none: 2
var unread: boolean;
startstate unread := false end;
rule begin unread := !unread end;
