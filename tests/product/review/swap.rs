//! Replacing the output.

use std::{process::Stdio, time::Duration};

use crate::support::Work;

fn rendered(think: usize) -> Work {
    let work = Work::new();
    work.write("out/session.json", include_str!("../../formats/session-1.json"));
    work.write("out/notes/mine.txt", "mine");
    work.write("out/loadsmith.toml", format!("workload.think = '{think}s'"));
    work.loadsmith(&["render", "out", "--target=jmeter,locust"]).exits(0);
    work
}

#[test]
fn an_edited_plan_is_replaced_only_by_force() {
    let work = rendered(1);
    let plan = work.read("out/jmeter/plan.jmx");
    work.write("out/jmeter/plan.jmx", plan.replace("Think time", "Pause"));

    work.loadsmith(&["render", "out"]).exits(2).says("plan.jmx").says("--force");
    assert!(work.read("out/jmeter/plan.jmx").contains("Pause"));
    work.loadsmith(&["render", "out", "--force"]).exits(0);
    assert_eq!(work.read("out/jmeter/plan.jmx"), plan);
}

/// Where each kill lands varies, and the outcome must hold wherever that is.
#[test]
fn a_kill_during_the_swap_leaves_the_old_files_or_the_new() {
    let files = |work: &Work| work.files("out", &[".staging", "loadsmith.toml"]);
    let (work, versions) = (rendered(0), [0, 1].map(|think| files(&rendered(think))));
    for round in 1..=30 {
        work.write("out/loadsmith.toml", format!("workload.think = '{}s'", round % 2));
        let mut child = work.command(&["render", "out"]).stdout(Stdio::null()).spawn().unwrap();
        while !work.path("out/.staging/manifest.json").exists() && child.try_wait().unwrap().is_none() {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_micros(round * 200));
        child.kill().and_then(|()| child.wait()).unwrap();
        let left = files(&work);

        work.loadsmith(&["render", "out"]).exits(0);
        assert!(files(&work) == versions[round as usize % 2] && !work.path(".out.loadsmith-swap").exists());
        assert!(versions.contains(&left) || !can_exchange(&work), "round {round}");
    }
}

fn can_exchange(work: &Work) -> bool {
    ["a", "b"].into_iter().for_each(|name| std::fs::create_dir_all(work.path(name)).unwrap());
    loadsmith::process::exchange(&work.path("a"), &work.path("b")).is_ok()
}
