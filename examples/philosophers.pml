/* Dining philosophers. The first is left-handed, which breaks the circle of waiting.
 * With -DALL_ALIKE there is a deadlock. */
#define N 5

bit taken[N];

#define LEFT (_pid)
#define RIGHT ((_pid + 1) % N)
#ifdef ALL_ALIKE
#define FIRST RIGHT
#define SECOND LEFT
#else
#define FIRST (_pid == 0 -> LEFT : RIGHT)
#define SECOND (_pid == 0 -> RIGHT : LEFT)
#endif

#define take(fork) d_step { !taken[fork] -> taken[fork] = true }

active [N] proctype philosopher() {
    do
    ::      take(FIRST);
            take(SECOND);
    eating: taken[FIRST] = false;
            taken[SECOND] = false
    od
}

ltl neighbours { [] !(philosopher[0]@eating && philosopher[1]@eating) }
