-- A directory keeps the caches of one line coherent. It serves one request at a time.
const
    NODES: 3;
    WAITS_FOR_ACKS: true;

type
    Node: scalarset(NODES);
    Right: enum { invalid, shared, exclusive };
    Order: enum { none, invalidate, grant };
    Cache: record
        holds: Right;
        wants: Right;
        order: Order;
        has_acked: boolean;
    end;

var
    caches: array [Node] of Cache;
    listed: array [Node] of Right;
    serving: Node;

function conflicts(n: Node): boolean;
begin
    return n != serving & listed[n] != invalid & (listed[n] = exclusive | caches[serving].wants = exclusive);
end;

startstate
    clear caches;
    clear listed;
end;

ruleset n: Node do alias cache: caches[n] do
    rule "ask to read" cache.wants = invalid & cache.holds = invalid & cache.order = none ==> cache.wants := shared; end;
    rule "ask to write" cache.wants = invalid & cache.holds != exclusive & cache.order = none ==> cache.wants := exclusive; end;

    rule "serve" isundefined(serving) & cache.wants != invalid & cache.order != grant ==> serving := n; end;

    rule "send invalidate" !isundefined(serving) & conflicts(n) & cache.order = none & !cache.has_acked ==>
        cache.order := invalidate;
        if !WAITS_FOR_ACKS then listed[n] := invalid; end;
    end;

    rule "invalidate" cache.order = invalidate ==>
        cache.order := none;
        cache.holds := invalid;
        cache.has_acked := true;
    end;

    rule "receive ack" cache.has_acked ==>
        cache.has_acked := false;
        listed[n] := invalid;
    end;

    rule "send grant"
        !isundefined(serving) & serving = n & cache.order = none & !cache.has_acked
        & forall other: Node do !conflicts(other) end
    ==>
        cache.order := grant;
        listed[n] := cache.wants;
        undefine serving;
    end;

    rule "receive grant" cache.order = grant ==>
        cache.order := none;
        cache.holds := cache.wants;
        cache.wants := invalid;
    end;

    liveness "can write" cache.holds = exclusive;
end; end;

invariant "single writer"
    forall a: Node do forall b: Node do
        a != b & caches[a].holds = exclusive -> caches[b].holds = invalid
    end end;
