//! Pictures and pages, as files and in a browser. `chromium` must be on the path for the latter.

mod support;

use std::process::Command;

use support::desk::Desk;

const HOSTILE: &str = "<b>&'</svg><script>";

/// Fails if two texts of a drawing overlap, or one is cut off.
const TEXTS_ARE_CLEAR: &str = r#"for (const svg of document.querySelectorAll("svg")) {
    const boxes = [...svg.querySelectorAll("text")].filter(own => own.textContent).map(own => own.getBBox());
    const {width, height} = svg.viewBox.baseVal;
    boxes.forEach((a, i) => {
        if (a.x < 0 || a.y < 0 || a.x + a.width > width || a.y + a.height > height) throw `text ${i} is cut off`;
        if (boxes.slice(0, i).some(b => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height))
            throw `text ${i} overlaps`;
    });
}"#;

fn written(desk: &Desk, command: &str, file: &str) -> String {
    let outcome = desk.run(&format!("{command} {file}"));
    assert!(outcome.status < 2, "{}", outcome.messages);
    desk.read(file)
}

fn hostile_graph(desk: &Desk, file: &str) -> String {
    desk.write("odd.aut", format!("des (0,3,2)\n(0,\"{HOSTILE}\",1)\n(1,\"a loop\",1)\n(1,i,0)"));
    written(desk, "view odd.aut --modulo strong -o", file)
}

/// What a script returns, once it has run at the end of a page.
fn in_browser(page: &str, script: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let driver = format!(
        "<script>let result; try {{ result = (() => {{ {TEXTS_ARE_CLEAR} {script} }})(); }} catch (error) {{ result = error; }}
        document.body.textContent = 'RESULT ' + result + ' END';</script>"
    );
    let path = folder.path().join("page.html");
    std::fs::write(&path, format!("{page}{driver}")).unwrap();
    let flags = "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --dump-dom";
    let mut chromium = Command::new("chromium");
    chromium.args(flags.split_whitespace()).arg(format!("--user-data-dir={}", folder.path().display())).arg(&path);
    let dom = String::from_utf8(chromium.output().expect("chromium is installed").stdout).unwrap();
    dom.split("RESULT ").nth(1).and_then(|rest| rest.split(" END").next()).expect(&dom).into()
}

#[test]
fn a_label_stays_text() {
    for file in ["odd.svg", "odd.html"] {
        let text = hostile_graph(&Desk::new(), file);
        assert!(!text.contains("<b>") && text.contains("&#60;b&#62;&#38;"), "{text}");
    }
}

#[test]
fn a_graph_too_large_to_draw_says_what_to_hide_and_writes_nothing() {
    let desk = Desk::new();
    desk.write("x.svg", "before");
    let outcome = desk.run("view alternating-bit.tsl --modulo strong -o x.svg");
    assert!(outcome.status == 2 && outcome.messages.contains("--hide"), "{}", outcome.messages);
    assert_eq!(desk.read("x.svg"), "before");
}

#[test]
fn a_transaction_is_drawn_whole() {
    let desk = Desk::new();
    let serve = written(&desk, "view bus.tsl --transaction serve -o", "serve.mmd");
    let arrows: Vec<_> = serve.lines().map(str::trim).filter(|line| line.contains("->>")).collect();
    assert_eq!(arrows, ["p0->>p1: req", "p1->>p0: ack", "p0->>p1: addr", "p1->>p0: word"]);
    let round = written(&desk, "view two-phase-commit.tsl --transaction round -o", "round.mmd");
    assert_eq!(round.matches("p3->>p0").count(), 1, "{round}");
    assert_eq!(round.matches("p0->>p3").count(), 2, "{round}");
}

#[test]
fn a_lasso_is_a_loop_in_mermaid() {
    let chart = written(&Desk::new(), "check bus.tsl --only gets_ready --chart", "x.mmd");
    assert!(
        chart.contains("    loop for ever\n    Note over p0,p1: refuse\n") && chart.ends_with("    end\n"),
        "{chart}"
    );
}

#[test]
fn the_workbench_plots() {
    let desk = Desk::new();
    let outcome = desk.converse("repl", "def P = a.b.0\nplot P\nplot P p.svg\n");
    assert!(outcome.output.starts_with("▶ 0  a   → 1\n  1  b   → 2\n  2  stops\n"), "{}", outcome.output);
    assert!(desk.read("p.svg").contains("state stops"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_report_steps_through_its_counterexample() {
    let page = written(&Desk::new(), "check alternating-bit-without-bit.tsl --report", "report.html");
    let script = r#"const one = selector => document.querySelector(selector);
        for (const button of [".next", ".next", ".back"]) one(button).click();
        return [one(".step:not([hidden]) p").textContent.slice(0, 6), one(".current").dataset.step,
            one(".changed td").textContent, one(".step:not([hidden]) pre").textContent.includes("transmit"),
            performance.getEntriesByType("resource").length];"#;
    assert_eq!(in_browser(&page, script), "Step 1,1,frames,true,0");
}

#[test]
#[ignore = "needs Chromium"]
fn a_graph_pans_and_zooms() {
    let script = r#"const svg = document.querySelector("svg"), box = svg.viewBox.baseVal, whole = box.width;
        svg.dispatchEvent(new WheelEvent("wheel", {deltaY: -1}));
        const [zoomed, left] = [box.width < whole, box.x];
        svg.dispatchEvent(new PointerEvent("pointerdown", {clientX: 10}));
        dispatchEvent(new PointerEvent("pointermove", {clientX: 60}));
        return [zoomed, box.x < left];"#;
    assert_eq!(in_browser(&written(&Desk::new(), "view peterson.lot -o", "x.html"), script), "true,true");
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_a_label_as_it_was_written() {
    let script =
        format!("return [...document.querySelectorAll('text')].some(own => own.textContent === \"{HOSTILE}\");");
    assert_eq!(in_browser(&hostile_graph(&Desk::new(), "odd.html"), &script), "true");
}
