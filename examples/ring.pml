/* Chang and Roberts's election in a ring. Each node sends its number round, and passes on only greater ones. */
#define N 4

mtype = { candidate, elected };
chan link[N] = [N] of { mtype, byte };
byte leaders;

proctype node(chan inbox, outbox; byte own) {
    byte other;
    outbox!candidate(own);
    do
    :: inbox?candidate(other) ->
        if
        :: other > own -> outbox!candidate(other)
        :: other == own -> leaders++; outbox!elected(own)
        :: else
        fi
    :: inbox?elected(other) ->
        assert(other == N);
        if
        :: other != own -> outbox!elected(other)
        :: else
        fi;
        break
    od
}

init {
    byte i;
    atomic {
        for (i : 0 .. N - 1) {
            run node(link[i], link[(i + 1) % N], N - i)
        }
    }
}

ltl one_leader { <> [] (leaders == 1) }
