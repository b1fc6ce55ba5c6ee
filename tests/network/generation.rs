use std::collections::{HashMap, HashSet};

use itertools::{Itertools, iproduct};
use loadsmith::{
    environment::{Condition, Relation},
    network::{Cell, RATES, Step, Wait, follow_ups},
};
use serde_json::{Value as Json, json};

use crate::{assert_within, call, list, number, project, request, support::Work};

/// `Open` is 300 kB in one exchange, and `Ask` 3 kB in two.
fn site() -> Work {
    let work =
        project("http://127.0.0.1:9", &[("Open", vec![request("/")]), ("Ask", vec![request("/a"), request("/b")])]);
    let rows = ["Open,true,200,299000,1000", "Open,false,9,1,1", "Ask,true,50,2000,1000"];
    let rows = rows.map(|row| format!("{row},Number of samples in transaction : 1\n")).concat();
    work.write("plain/results.jtl", format!("label,success,elapsed,bytes,sentBytes,responseMessage\n{rows}"));
    work
}

fn generate(work: &Work, more: &str) -> Json {
    call(work, &format!("network generate out --baseline plain --json{more}")).exits(0).json()
}

fn condition(network: &Json) -> Condition {
    serde_json::from_value(network.clone()).unwrap()
}

#[test]
fn each_reachable_class_gets_a_condition_that_gives_its_middle() {
    let work = site();
    let generated = generate(&work, " --classes 1,3,10,30,100");
    let networks = list(&generated["networks"]);
    let aims = networks.iter().map(|network| (network["id"].clone(), network["aim"]["class"]["below"].clone()));
    assert_eq!(json!(aims.collect_vec()), json!([["N1", 1.0], ["N2", 3.0], ["N3", 10.0], ["N4", 30.0]]));
    for (network, middle) in networks.iter().zip([0.5, 2.0, 6.5]) {
        let (wait, bandwidth) = (number(&network["wait_mean_us"]), number(&network["bandwidth_mbps"]));
        assert_within(0.5, 0.2 + (wait + 300_000.0 * 8.0 / bandwidth) / 1e6, middle);
    }
    assert_eq!(generated["cannot_occur"], json!([{ "class": { "from": 30.0, "below": 100.0, "unit": "seconds" } }]));
}

#[test]
fn a_test_case_is_not_predicted_from_a_part_of_its_actions() {
    let work = site();
    let labels = || {
        let predicted = call(&work, "network predict out --network cafe-wifi --baseline plain --json").exits(0).json();
        list(&predicted["transactions"]).iter().map(|one| one["label"].clone()).collect::<Json>()
    };
    assert_eq!(labels(), json!(["Open", "Ask", "Visit"]));
    work.write("plain/results.jtl", work.read("plain/results.jtl").replace("Ask,true", "Ask,false"));
    assert_eq!(labels(), json!(["Open"]));
}

#[test]
fn pairwise_tests_leave_out_only_what_is_named_and_none_is_redundant() {
    let work = site();
    let generated = generate(&work, " --coverage UEII --compare-random 1");
    let key =
        |class: &Json, subject: &Json, rate: &Json, stations: &Json| json!([class["below"], subject, rate, stations]);
    let pairs = |class: &Json, subject: &Json, rate: &Json, stations: &Json| {
        let none = &Json::Null;
        [key(class, none, rate, stations), key(class, subject, none, stations), key(class, subject, rate, none)]
    };
    let of_test = |test: &Json| pairs(&test["aim"]["class"], &test["aim"]["subject"], &test["rate"], &test["stations"]);
    let tests = list(&generated["networks"]);
    let covers: HashMap<_, _> = tests.iter().flat_map(of_test).counts();
    for test in tests {
        assert!(of_test(test).iter().any(|pair| covers[pair] == 1), "{test} is redundant");
        let (aim, class) = (&test["aim"], &test["aim"]["class"]);
        assert!((number(&class["from"])..number(&class["below"])).contains(&number(&aim["predicted"])), "{test}");
    }

    let named = |kind: &str| -> HashSet<_> {
        list(&generated[kind])
            .iter()
            .map(|gap| key(&gap["class"], &gap["subject"], &gap["rate"], &gap["stations"]))
            .collect()
    };
    let (impossible, borderline) = (named("cannot_occur"), named("borderline"));
    let saved: Json = serde_json::from_str(&work.read("out/saved/network.json")).unwrap();
    let steps: Vec<Step> = serde_json::from_value(saved["steps"].clone()).unwrap();
    let (mut all, mut occurring) = (HashSet::new(), HashSet::new());
    for (class, step, rate, stations) in iproduct!(list(&generated["classes"]), &steps, RATES, [1, 2, 5, 10, 20, 50]) {
        let most = Cell::new(rate, stations).unwrap().saturating_lambda().min(1000.0);
        let seconds = |lambda| step.seconds(&Wait::under(Condition { rate, stations, lambda }).unwrap());
        let three = pairs(class, &json!(step.label), &json!(rate), &json!(stations));
        if seconds(0.0) < number(&class["below"]) && seconds(most) >= number(&class["from"]) {
            occurring.extend(three.clone());
        }
        all.extend(three);
    }
    assert!(!impossible.is_empty() && borderline.len() * 10 < covers.len());
    assert_eq!(impossible, &all - &occurring);
    assert_eq!(covers.into_keys().collect::<HashSet<_>>(), &occurring - &borderline);
    assert!(number(&generated["evaluations"]) * 5.0 < number(&generated["random"][0]["evaluations"]));
}

#[test]
fn time_requirements_give_classes_and_the_scripts_carry_the_conditions() {
    let work = site();
    call(&work, "network generate out --baseline plain --classes requirements").exits(2).says("no time requirement");
    work.write("out/loadsmith.toml", "[[requirement]]\nobject = 'Open'\nusers = 2\np95 = '2s'\nmax = '4s'\n");
    call(&work, "render out --target jmeter,locust,opensta").exits(0);
    let generated = generate(&work, " --classes requirements");
    let aim = |network: &Json| json!([network["aim"]["subject"], network["aim"]["class"]["below"]]);
    let aims: Json = list(&generated["networks"]).iter().map(aim).collect();
    assert_eq!(aims, json!([["Open", 2.0], ["Open", 4.0], ["Open", 12.0]]));

    call(&work, "render out").exits(0);
    for script in ["jmeter/plan.jmx", "locust/locustfile.py", "opensta/Scripts/VISIT.htp"] {
        let text = work.read(&format!("out/{script}"));
        assert!(
            ["Environment E1.", "Environment N2. Network", "2 to 4 s, in N2"].iter().all(|note| text.contains(note)),
            "{text}"
        );
    }
    assert!(work.read("out/jmeter/environments/N2.properties").contains("--network N2"));
    let environments: Json = serde_json::from_str(&work.read("out/environments.json")).unwrap();
    assert_eq!(list(&environments["networks"]).len(), 3);
}

#[test]
fn conditions_of_another_kind_are_kept_and_faulty_ones_named() {
    let work = site();
    let own = |id: &str, lambda: f64| {
        let networks = [json!({ "id": id, "rate": 6, "stations": 5, "lambda": lambda })];
        work.write("out/saved/network.json", json!({ "version": 1, "networks": networks }).to_string());
    };
    own("../x", 1.0);
    call(&work, "render out").exits(2).says("network `../x`: this cannot be an id");
    own("depot", 500.0);
    call(&work, "network list out").exits(2).says("network `depot`: lambda 500 is outside");
    own("N1", 1.0);
    call(&work, "network generate out --baseline plain").exits(2).says("a condition of your own");
    own("depot", 1.0);
    call(&work, "network generate out").exits(2).says("no recordings");
    call(&work, "network generate out --baseline plain --action Opne").exits(2).says("`Open`");
    generate(&work, "");
    call(&work, "network generate out --stream --stations 50 --buffer 9:9:2 --classes 30").exits(0);
    generate(&work, " --action Ask --classes 1");
    let listed = call(&work, "network list out --json").exits(0).json();
    let ids = list(&listed["networks"]).iter().map(|network| network["id"].as_str().unwrap());
    let ids = ids.filter(|id| !id.ends_with("-wifi") && !id.starts_with('F')).collect_vec();
    assert_eq!(ids, ["depot", "S1", "N1"]);
}

#[test]
fn streaming_seeds_land_in_their_classes_and_their_follow_ups_wait_no_less() {
    let generated =
        call(&Work::new(), "network generate --stream --stations 10 --buffer 100:80:20 --json").exits(0).json();
    let (seeds, others): (Vec<_>, Vec<_>) = list(&generated["networks"]).iter().partition(|one| one["aim"].is_object());
    assert_eq!((seeds.len(), others.len() >= 8), (4, true));
    for (seed, middle) in seeds.iter().zip([0.5, 3.0, 12.5, 35.0]) {
        assert!((number(&seed["aim"]["predicted"]) - middle).abs() < 0.4 + 0.02 * middle, "{seed}");
    }
    for follow_up in others {
        let seed = seeds.iter().find(|seed| seed["id"] == follow_up["follows"]["seed"]).unwrap();
        let [before, after] = [*seed, follow_up].map(|one| Wait::under(condition(one)).unwrap());
        if follow_up["follows"]["relation"] == "equal_wait" {
            assert_within(0.5, after.mean_us, before.mean_us);
            assert_within(2.0, after.sd_us, before.sd_us);
        } else {
            assert!(after.mean_us > before.mean_us, "{follow_up}");
        }
    }
}

#[test]
fn a_follow_up_is_as_far_from_its_seed_as_its_relation_allows() {
    let found = follow_ups(Condition { rate: 54, stations: 10, lambda: 100.0 });
    let inputs = found.iter().map(|(relation, found)| (*relation, found.rate, found.stations, found.lambda.floor()));
    let expected = [
        (Relation::MoreFrames, 54, 10, 224.0),
        (Relation::MoreStations, 54, 20, 100.0),
        (Relation::LowerRate, 24, 10, 100.0),
    ];
    assert_eq!(inputs.take(3).collect_vec(), expected);
    assert!(Wait::under(Condition { rate: 54, stations: 21, lambda: 100.0 }).is_err());
    assert!(Wait::under(Condition { rate: 18, stations: 10, lambda: 100.0 }).is_err());
    let alone = follow_ups(Condition { rate: 6, stations: 1, lambda: 10.0 });
    assert!(alone.iter().all(|(relation, _)| !matches!(relation, Relation::MoreStations | Relation::LowerRate)));
    assert_eq!(alone[0].0, Relation::MoreFrames);
}
