//! `compare` on files and folders of results.

use crate::support::Work;

/// 100 samples of each label from `users` users. `change` gives a sample's time and success, or leaves it out.
fn results(users: u32, change: impl Fn(&str, u32, u32) -> Option<(u32, bool)>) -> String {
    let mut text = "timeStamp,elapsed,label,success,allThreads\n".to_owned();
    for (index, label) in (0..100).flat_map(|index| ["Search", "<b>Pay</b>"].map(|label| (index, label))) {
        if let Some((time, success)) = change(label, index, 200 + index * 37 % 50) {
            text += &format!("{},{time},{label},{success},{users}\n", 1_700_000_000_000 + u64::from(index) * 1000);
        }
    }
    text
}

#[test]
fn a_slowdown_more_errors_a_vanished_transaction_and_another_workload_each_fail() {
    let work = Work::new();
    work.write("old.jtl", results(10, |_, _, time| Some((time, true))));
    let compare = |new: String, more: &[&str]| {
        work.write("new.jtl", new);
        work.loadsmith(&[&["compare", "old.jtl", "new.jtl"], more].concat())
    };
    let slower = || results(10, |label, _, time| Some((if label == "Search" { time * 5 / 4 } else { time }, true)));

    compare(results(11, |_, _, time| Some((time + 4, true))), &[]).exits(0).says("No regression beyond 10%");
    compare(slower(), &["--tolerance", "30"]).exits(0);
    let json = compare(slower(), &["--json"]).exits(1).json();
    assert_eq!(json["regressions"], serde_json::json!(["\"Search\" is slower: median +25%, 95th percentile +25%"]));
    let interval = &json["transactions"][0]["median"]["interval_percent"];
    assert!(interval[0].as_f64() > Some(15.0) && interval[1].as_f64() < Some(35.0), "{interval}");

    let failing = results(10, |label, index, time| {
        Some(if label != "Search" && index % 5 == 0 { (9000, false) } else { (time, true) })
    });
    let json = compare(failing, &["--json"]).exits(1).json();
    assert_eq!(json["regressions"], serde_json::json!(["\"<b>Pay</b>\" failed 20 times in 100, and 0 in 100 before"]));
    assert!(json["transactions"][1]["p95"]["new_ms"].as_f64() < Some(250.0), "failed samples have no say in the times");

    compare(results(10, |label, _, time| (label != "Search").then_some((time, true))), &[])
        .exits(1)
        .says("\"Search\" has vanished");
    compare(results(20, |_, _, time| Some((time, true))), &[])
        .exits(1)
        .says("differ too much to compare: the old run had 10 users");
    compare(String::new(), &[]).exits(2).says("new.jtl has no samples");
    compare("<?xml version=\"1.0\"?>".into(), &[]).exits(2).says("these results are XML");
    work.loadsmith(&["compare", "old.jtl", "tmp"]).exits(2).says("it holds no results");
}
