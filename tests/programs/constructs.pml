//// a process dies in a step of its own: 3
init { skip }
//// the youngest dies first: 15
active [3] proctype p() { skip }
//// a pid is used again: 20
byte total;
proctype p(byte n) { total = total + n + _pid }
init { pid first; first = run p(1); run p(2); _nr_pr == 1; assert(first == 1 && total >= 5) }
//// a recursion starts processes that no short run shows: 633
byte n;
proctype deep(byte k) { if :: k < 5 && n == 100 + k -> run deep(k + 1) :: else fi }
init { do :: n < 110 -> n++ :: n == 100 -> run deep(0); n++ :: n > 0 && n < 100 -> n = 0 :: n == 110 -> break od }
//// sorted send among plain ones: 276
chan c = [3] of { byte, bit };
active proctype p() { byte x; do :: nfull(c) -> c!!x, 1; x = (x + 2) % 3 :: nfull(c) -> c!2 - x, 0 :: c?_, _ od }
//// random receive, copies and polls: 1066
mtype = { red, green, blue };
chan c = [3] of { mtype, byte };
active proctype p() { do :: c!red(1) :: c!green(2) :: c!blue, 3 od }
active proctype q() {
    byte x, y = 2; mtype m;
    do
    :: c??green(x) :: c?<m, x> :: c??<blue, x> :: c??m, eval(y)
    :: c?[red, _] -> c?_, x :: c??[blue, 3] && len(c) > 2 -> c?m(_)
    od
}
//// values are cut to their types: 12
bit b; bool flags[2]; byte y = 254; short s = 32767; unsigned u : 3 = 6; int i = 2147483647;
chan c = [1] of { bit, byte };
init {
    b = 2; flags[0] = 2; y = y + 3; s++; u = u + 3; c!3, 257; c?flags[1], y;
    assert(b == 0 && flags[0] == 2 && y == 1 && s == -32768 && u == 1 && flags[1] == 1);
    assert(-7 / 2 == -3 && (s + 1) % 5 == -2 && ~y == -2 && (s >> 14) == -2 && (y << 4 | 3 ^ 1 & 7) == 18);
    assert((y > 0 -> i : 0) == i && 'a' == 97)
}
//// mtypes count down within a declaration: 4
mtype = { a, b }; mtype { c }; mtype:fruit = { apple, pear };
mtype:fruit f = pear;
init { assert(a == 2 && b == 1 && c == 3 && apple == 2 && f == 1); printm(f) }
//// typedefs in messages, arguments and arrays: 12
typedef Pair { byte left = 1; bit marks[2] };
typedef Box { Pair pairs[2]; chan line = [1] of { byte } };
Box boxes[2];
chan c = [1] of { byte, Pair };
typedef Plain { byte left; bit right };
proctype p(Plain given) { assert(given.left == 7); boxes[1].line!given.right }
init { Pair own; Plain plain; byte k; boxes[1].pairs[0].left = 7; c!1, boxes[1].pairs[0]; c?k, own; plain.left = own.left; run p(plain); boxes[k].line?0 }
//// channels travel in messages: 39
chan requests = [0] of { chan, byte };
active [2] proctype client() { chan reply = [1] of { byte }; byte x; do :: requests!reply, _pid; reply?x; assert(x == _pid) od }
active proctype server() { chan back; byte x; do :: requests?back, x -> back!x od }
//// a channel variable is assigned: 10
chan a = [1] of { bit }; chan b = [0] of { bit }; chan both[2];
active proctype p() { both[0] = a; both[1] = b; do :: both[0]!1 :: both[1]!0 :: d_step { both[0] = both[1]; both[1] = a } od }
active proctype q() { do :: a?_ :: b?_ od }
//// a rendezvous hands the turn to the receiver: 16
chan c = [0] of { byte }; chan d = [0] of { byte }; byte x;
active proctype p() { do :: atomic { x = 1; c!x; x = 2; x = 3 } od }
active proctype q() { byte y; do :: atomic { c?y; x = y + 3; d!x; x = 0 } od }
active proctype r() { do :: atomic { d?x; if :: x = 7 :: x = 8 fi; x++ } od }
//// else beside a rendezvous: 30
chan c = [0] of { bit }; byte x;
active proctype p() { do :: c!1 -> x = 1 :: else -> x = 2 od }
active proctype q() { do :: c?1 -> x = 3 :: else -> x = 4 od }
//// a rendezvous opens a d_step: 2
chan c = [0] of { byte }; byte x;
active proctype p() { do :: c!(x + 1) % 3 od }
active proctype q() { do :: d_step { c?x; if :: x == 2 -> x = 0 :: else fi } od }
//// atomic sequences block, loop and jump: 16
byte x, y;
active proctype p() {
again:
    atomic { x = 0; do :: x < 3 -> x++ :: x > 0 -> break od; y == 1; if :: x == 2 -> goto again :: else fi; x = 9 }
    atomic { x = 5; if :: y == 0 -> x = 6 :: else -> goto again fi }
}
active proctype q() { do :: y = 1 - y od }
//// a d_step takes its first open option, and may jump inside itself: 4
byte a[4]; byte n;
active proctype p() {
    byte i;
    do
    :: d_step { n < 3; i = 0; do :: i < 4 -> a[i] = a[i] + i; i++ :: else -> break od; if :: n++ :: n = 9 fi }
    :: d_step { n == 3 -> i = 4; down: i--; a[i] = 0; if :: i > 0 -> goto down :: else fi; n = 0 }
    od
}
//// a d_step must not block: ?, assertions
byte x;
init { d_step { x = 1; x == 2 } }
//// an index out of range: ?, assertions
byte a[2];
init { byte i; do :: a[i] = 1; i++ od }
//// timeout waits for everybody: 19
chan c = [1] of { bit }; byte lost;
active proctype p() { do :: c!1 :: timeout && lost < 2 -> lost++; c?_ :: timeout && lost == 2 -> break od }
active proctype q() { atomic { lost == 1; timeout; lost = 2 } }
//// the outer escape goes first: 56
byte x, y;
active proctype p() { { { do :: x < 4 -> x++ od } unless { x == 2 || y == 1 -> x = 7; x = 8 } } unless { y == 1 -> x = 9 }; x++ }
active proctype q() { y = 1; y = 2 }
//// an escape breaks into an atomic sequence, but not a d_step: 5
byte x;
active proctype p() { atomic { x = 1; x = 2; x = 3 } unless { x == 2 -> x = 5 }; d_step { x = 1; x = 2; x = 3 } unless { x == 2 -> assert(false) } }
//// provided: 4
bool turn; byte n;
active proctype p() provided (turn) { do :: n = (n + 1) % 3; turn = false od }
active proctype q() provided (!turn) { do :: atomic { turn = true; n = (n + 2) % 3 } od }
//// priorities: 20, deadlock
byte x;
proctype helper() { x = x * 2; _priority = 1; x++ }
active proctype low() priority 1 { x++; run helper() priority 7; x++; set_priority(1, 1); x = get_priority(1) }
active proctype high() priority 3 { x > 0; x = x + 10; x > 100 }
//// for and select: 82
typedef M { byte v };
chan c = [2] of { M }; byte a[3]; byte sum;
init {
    byte i, long_name; M m;
    for (i : 1 .. 2) { m.v = i; c!m }
    for (m in c) { sum = sum + m.v }
    for (i in a) { a[i] = sum; if :: i == 1 -> break :: else fi }
    select (i : 2 .. 4); select (long_name : 1 .. 2); select (sum : i .. 4)
}
//// inlines have their own variables and labels, and may return: 20
inline swap(a, b) { byte t = a; a = b; b = t }
inline wait(v) { skip; retry: if :: v < 2 -> v++; goto retry :: else fi }
inline twice(v) { return 2 * v }
byte x = 1, y;
init { swap(x, y); swap(y, x); wait(x); wait(y); y = twice(x + 1); assert(y == 5) }
//// declarations after the first statement are steps: 15
init { byte n; do :: n < 2 -> byte late = n + 1; byte row[2] = 3; n++; late = 0; row[1]++ :: else -> break od }
//// lines may end statements: 8
byte x
active proctype p() {
    x = 1
    (x == 1)
    x = x +
        1
    if
    :: x == 2
       x++
    :: else
    fi
    assert(x == 3)
}
//// needless skips are no steps: 5
init { if :: skip; skip; true; printf("x"); skip; skip fi }
//// a hidden variable is no part of the state: 2
hidden byte t; byte x, y = 1;
active proctype p() { do :: d_step { t = x; x = y; y = t } :: d_step { t = 9; x = x + t - 9 } od }
//// remote references, and who moved last: 287
byte x;
active [2] proctype p() { byte own = _pid; top: x = _last; own++; inside: x = 0; own--; goto top }
active proctype watch() { do :: p[0]@inside && p[1]:own == 2 -> x = 5 :: p@top -> x = 6 od }
//// enabled and pc_value: 8
byte x;
active proctype p() { do :: x < 2 -> x++ :: x == 3 -> x = 0 od }
active proctype q() provided (!enabled(0) || pc_value(0) == 2) { end: do :: x == 2 -> x = 3 od }
//// an end label: 3
chan c = [0] of { bit };
active proctype server() { end_waiting: do :: c?_ od }
active proctype client() { c!1 }
//// a trace that is kept: 4
chan c = [1] of { byte };
active proctype p() { do :: c!1; c?1; c!2; c?2 od }
trace { do :: c!1; c!2 od }
//// a trace that is broken: ?, assertions
chan c = [1] of { byte };
active proctype p() { do :: c!1; c?1 :: c!2; c?2 od }
trace { do :: c!1; c!2 od }
//// a notrace that is matched: ?, assertions
chan c = [1] of { byte };
active proctype p() { do :: c!1; c?1 :: c!2; c?2 od }
notrace { c!1; c!1 }
//// the preprocessor: 4
#define N 3
#define TWICE(x) (2 * \
    (x))
#define GLUE(a, b) a ## b
#define SAY(...) printf(__VA_ARGS__)
#if N > 2 && defined(TWICE) && !defined ONCE
byte GLUE(cou, nt) = TWICE(TWICE(N));
#elif N
#error too small
#else
it's not read
#endif
#undef N
byte N;
init { SAY("%d %d", count, N); assert(count == 12) }
//// a never claim that ends: 4, never
byte x;
active proctype p() { do :: x = (x + 1) % 4 od }
never { do :: x == 3 -> break :: else od }
//// a never claim with an assertion that holds: 3
byte x;
active proctype p() { do :: atomic { x = 9; x = 1 } :: x = 2 od }
never { do :: atomic { x > 1 -> assert(x != 9) } :: true od }
//// a never claim that accepts a finished run: 3, never
byte x;
init { x = 1 }
never { do :: x == 1 -> goto accept :: true od; accept: do :: x == 1 od }
//// progress, and a run that ends: 12
byte x;
active proctype p() { do :: x < 2 -> x++ :: x == 2 -> progress: x = 0 :: break od }
//// no progress: 3, progress
byte x;
active proctype p() { do :: x = 1 - x :: x == 1 -> progress: skip od }
//// an accept label that is passed once: 4
byte x;
active proctype p() { x++; accept: x++; do :: x = 3 - x od }
//// formulas: 8, released
byte x;
#define small (x < 2)
active proctype p() { do :: x < 3 -> x++ :: x == 3 -> wraps: x = 0 od }
ltl rises { small U (x == 2) }
ltl returns { always (p@wraps implies eventually (x == 0)) }
ltl weak { (x < 9) W false }
ltl released { (x == 3) V small }
ltl alike { [] ((<> (x == 1)) <-> (<> (x == 2))) }
