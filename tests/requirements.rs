//! Requirements from sentences, tables and settings, to findings and environments.

use std::{
    collections::HashMap,
    io::{Cursor, Write},
    path::PathBuf,
    process::Command,
};

use itertools::Itertools;
use loadsmith::{
    environment::{Environments, Target},
    requirements::Requirements,
    requirements_file,
};

/// Model-written and model-labelled.
const SENTENCES: &str = include_str!("requirements-data/sentences.csv");
/// Model-written and model-labelled, in many voices and without objects.
const VOICES: [&str; 3] = [
    include_str!("requirements-data/voices-1.csv"),
    include_str!("requirements-data/voices-2.csv"),
    include_str!("requirements-data/voices-extra.csv"),
];
const TABLE: &str = "id,object,metric,comparator,value,unit,percentile,users\n\
                     A,checkout,time,<=,1500,ms,95,50\nB,system,error rate,<,0.5,percent,,\n";

fn read(text: &str) -> Requirements {
    Requirements::from_csv("r.csv", text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn refusal(text: &str) -> String {
    Requirements::from_csv("r.csv", text).unwrap_err().message
}

fn outline(found: &Environments) -> Vec<String> {
    let lines = found.environments.iter().map(|one| {
        let constraints = one.constraints.iter().map(|constraint| &constraint.description).join(" + ");
        let metrics = one.object_metric_pairs.iter().map(|pair| &pair.metric.requirement).join(" ");
        format!("{}[{constraints}] {metrics}{}", one.condition, if one.runnable { "" } else { " (blocked)" })
    });
    lines.collect()
}

fn codes(requirements: &Requirements) -> Vec<String> {
    requirements.check().iter().map(|finding| format!("{} {}", finding.code, finding.ids.join(" "))).collect()
}

fn labels(text: &str, separator: u8) -> Vec<HashMap<String, String>> {
    csv::ReaderBuilder::new().delimiter(separator).from_reader(text.as_bytes()).deserialize().try_collect().unwrap()
}

/// Reads the sentences alone, without their labels.
fn extract(labelled: &[HashMap<String, String>]) -> Requirements {
    read(&format!(
        "text\n{}",
        labelled.iter().map(|row| format!("\"{}\"\n", row["text"].replace('"', "\"\""))).join("")
    ))
}

fn misread(labelled: &[HashMap<String, String>]) -> Vec<String> {
    let agree = |a: &str, b: &str| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) => (a - b).abs() <= b * 1e-3,
        _ => a == b,
    };
    let rows = extract(labelled).to_rows();
    let wrong = rows.iter().zip(labelled).filter(|(row, expected)| {
        expected.iter().any(|(column, value)| column != "id" && !agree(&row[column.as_str()], value))
    });
    wrong.map(|(row, _)| row.values().join(" | ")).collect()
}

fn shared(name: &str) -> Option<PathBuf> {
    Some(PathBuf::from(std::env::var_os("LOADSMITH_SHARED")?).join("requirements").join(name))
}

#[test]
fn sentences_give_their_labels() {
    let wrong = VOICES.iter().chain([&SENTENCES]).flat_map(|set| misread(&labels(set, b';'))).collect_vec();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_extracted_table_reads_back_to_the_same_model() {
    let several = "id,text\nA,\"At peak, search shall average under 1 s, with 99% within 3 s and an error rate below 1%.\"\n\
                   =B,'=1+1\n@C,-The system shall take 10000 orders an hour and use at most 4 GB of memory.\n";
    let sets = VOICES.iter().chain([&SENTENCES]).map(|set| extract(&labels(set, b';')));
    for first in sets.chain([read(several)]) {
        let second = read(&first.to_csv());
        assert_eq!(second.to_csv(), first.to_csv());
        assert_eq!(second.environments(false), first.environments(false));
    }
    assert_eq!(read(several).to_rows()[0]["also"], "time: p99 <= 3 s; error_rate: error rate < 1%");
    let cells = labels(&read(several).to_csv(), b',').into_iter().flat_map(HashMap::into_values).collect_vec();
    assert!(cells.contains(&"'=B".to_owned()) && !cells.iter().any(|cell| cell.starts_with(['=', '+', '-', '@'])));
}

#[test]
fn a_reviewers_cells_overrule_the_sentence() {
    let table = read("id,text\nA,\"With 50 users, 95% of checkouts shall finish within 2 s.\"\n").to_csv();
    let found = read(&table.replace("2000,ms,95,50,checkouts", "3,s,,,Pay")).environments(false);
    let pair = &found.environments[0].object_metric_pairs[0];
    assert_eq!((pair.object.as_str(), pair.metric.description.as_str()), ("Pay", "<= 3 s"));
    assert_eq!(outline(&found), ["[] A (blocked)"]);
}

#[test]
fn tables_as_people_write_them_give_the_same_model() {
    let forms = [
        "Targets for March;;;;\r\n;;;;\r\nID;Object;Metric;Limit;Users\r\nA;checkout;p95;1,5 s;50\r\nB;the site;Errors;< 0,5 %;\r\n",
        "sep=;\nid;transaction;aspect;target;percentile;concurrent users;owner\nA;checkout;Response time;1500ms;95%;50,00;x\nB;System;error_rate;under 0.5%\n",
        "id\tobject\tp95 (s)\terror rate\tusers\nA\tcheckout\t1.5\t\t50\nB\tsystem\t\t<0.5%\t\nAgreed in March\n",
        "id,object,description,att_class,users\nA,checkout,p95 <= 1.5 s,time,50\nB,software,< 0.5%,error_rate,\n",
        "id,object,metric,operator,value,users\nA,checkout,95th percentile,≤,1-1.5 sec,50\nB,system,success rate,>,99.5%,\n",
        "id,text\nA,\"With 50 users, p95 checkout latency shall be at most 1.5 s.\"\nB,The error rate shall be below 0.5%.\n",
    ];
    for text in forms {
        assert_eq!(read(text).environments(false).environments, read(TABLE).environments(false).environments, "{text}");
    }
}

#[test]
fn a_bad_cell_is_named() {
    let row = |cells: &str| refusal(&format!("id;metric;value;unit;percentile;users\nA;{cells}\n"));
    assert_eq!(row("time;2"), "r.csv, row 2, cell C2 (value): `2` is not a time such as `2 s` or `800 ms`");
    let cases = [
        ("time;1,500 s", "C2"),
        ("time;1.500;ms", "C2"),
        ("time;2000ms;s", "C2"),
        ("time;-2 s", "C2"),
        ("time;2 parsecs", "C2"),
        ("time;00:00:02", "C2"),
        ("time;#REF!", "C2"),
        ("errors;120%", "C2"),
        ("tiem;2 s", "B2"),
        ("time;2 s;;0,95", "E2"),
        ("time;2 s;;;2,5", "F2"),
    ];
    for (cells, cell) in cases {
        assert!(row(cells).contains(&format!("cell {cell} ")), "{cells}: {}", row(cells));
    }
    assert_eq!(refusal("id,text\nA,With 5 users, be fast\n"), "r.csv, row 2: `be fast` is under no column title");
    assert_eq!(refusal("id,text\nA,x\nA,y\n"), "r.csv, row 3: the id `A` is already used in r.csv, row 2");
    assert!(refusal("a,b\n1,2\n").contains("no header"));
}

fn workbook(rows: &str, padding: usize) -> Vec<u8> {
    let relation = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="r1" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let parts = [
        ("_rels/.rels", relation("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml")),
        (
            "xl/workbook.xml",
            r#"<workbook><sheets><sheet name="NFR" sheetId="1" r:id="r1"/></sheets></workbook>"#.into(),
        ),
        (
            "xl/styles.xml",
            r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="10"/></cellXfs></styleSheet>"#.into(),
        ),
        (
            "xl/worksheets/sheet1.xml",
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>{}", " ".repeat(padding)),
        ),
    ];
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_workbook_is_read_as_it_is_shown() {
    let cell = |text: &str| match text.strip_prefix('%') {
        Some(share) => format!(r#"<c s="1"><v>{share}</v></c>"#),
        None if text.parse::<f64>().is_ok() => format!("<c><v>{text}</v></c>"),
        None => format!(r#"<c t="inlineStr"><is><t>{text}</t></is></c>"#),
    };
    let rows = [
        "Targets",
        "id,object,metric,op,value,unit,percentile,users",
        "A,checkout,time,max,1.5,s,%0.95,50",
        "B,system,errors,below,%0.005",
    ];
    let rows = rows.iter().map(|row| format!("<row>{}</row>", row.split(',').map(cell).join(""))).join("");
    let found = Requirements::from_xlsx("r.xlsx", &workbook(&rows, 0)).unwrap();
    assert_eq!(found.to_csv(), read(TABLE).to_csv());
    let refusal = |bytes: &[u8]| Requirements::from_xlsx("r.xlsx", bytes).unwrap_err().message;
    assert!(refusal(&workbook(&rows.replace(">s<", ">kg<"), 0)).starts_with("r.xlsx, sheet `NFR`, row 3, cell E3"));
    assert!(refusal(&workbook(&rows, 65 << 20)).contains("over the limits"));
    assert!(refusal(b"id,text").contains("cannot be read as a workbook"));
}

#[test]
fn settings_give_a_requirement_for_each_limit() {
    #[derive(serde::Deserialize)]
    struct Settings {
        requirement: Vec<Target>,
    }
    let text = "[[requirement]]\nobject = 'checkout'\nusers = 50\np95 = '2s'\np99_9 = '4s'\n\
                [[requirement]]\nid = 'S'\nthroughput = '10000/h'\nmemory = '4 GB'\n";
    let found = Requirements::from_targets(&toml::from_str::<Settings>(text).unwrap().requirement).unwrap();
    let expected = [
        "[50 users] checkout.p95 checkout.p99_9",
        "[memory <= 4 GB] checkout.p95 checkout.p99_9 S.throughput",
        "[50 users + memory <= 4 GB] checkout.p95 checkout.p99_9",
    ];
    assert_eq!(outline(&found.environments(false)), expected);
    assert_eq!(found.to_rows()[1]["percentile"], "99.9");
    assert!(found.clone().join(found.clone()).unwrap_err().message.contains("`checkout.p95` is already used"));
    assert_eq!(found.join(read(TABLE)).unwrap().len(), 6);
    for bad in [
        "p95 = 2",
        "object = ''",
        "p95 = 'fast'",
        "p101 = '2s'",
        "user = 5",
        "users = 0",
        "cpu = 70",
        "error_rate = 0.01",
        "memory = '4 GX'",
    ] {
        let error = Requirements::from_toml("l.toml", &format!("[[requirement]]\nmean = '1s'\n{bad}\n")).unwrap_err();
        assert!(error.message.starts_with("l.toml, line 3: "), "{bad}: {error}");
    }
}

#[test]
fn each_constraint_gets_an_environment_and_all_get_one() {
    let found = read(
        "id,object,description,att_class\nU,system,50 users,capacity\nM,system,memory <= 4 GB,resource\n\
         C,system,cpu < 70%,resource\nT,search,<= 2 s,time\nR,system,100 orders/h,throughput\n",
    );
    let singles = ["[50 users] T R", "[memory <= 4 GB] T R", "[cpu < 70%] T R"];
    let pairs = ["[50 users + memory <= 4 GB] T R", "[50 users + cpu < 70%] T R", "[memory <= 4 GB + cpu < 70%] T R"];
    let all = ["[50 users + memory <= 4 GB + cpu < 70%] T R"];
    assert_eq!(outline(&found.environments(false)), [&singles[..], &all].concat());
    assert_eq!(outline(&found.environments(true)), [&singles[..], &pairs, &all].concat());
    assert_eq!(codes(&found), [""; 0]);
}

#[test]
fn a_limit_is_judged_only_under_its_own_load_and_condition() {
    let found = read(
        "id,object,metric,value,users,condition\nA,pay,time,2 s,50,\nB,pay,time,4 s,200,\nC,search,time,1 s,50,\n\
         D,pay,time,6 s,200,sale\n",
    );
    assert_eq!(outline(&found.environments(false)), ["[50 users] A C", "[200 users] B", "sale[200 users] D"]);
    assert!(!codes(&found).iter().any(|code| code.starts_with("conflict")));
}

#[test]
fn faults_are_found_and_block_their_environments() {
    let found = read(
        "id,text\nA,The site shall serve 40 users with acceptable performance.\nB,The product shall serve 60 users.\n\
         C,Search shall answer within 2 s.\nD,Login shall meet the response times of Appendix B.\n\
         E,The logo shall be blue.\nF,It shall take under 1 s.\nG,The system shall use little memory.\n",
    );
    for code in [
        "ambiguous A",
        "conflict A B",
        "dangling D",
        "not-performance E",
        "no-object F",
        "unquantified G",
        "incomplete A B G",
    ] {
        assert!(codes(&found).contains(&code.to_owned()), "{code}: {:?}", codes(&found));
    }
    let runnable = found.environments(false).environments.iter().map(|one| one.runnable).collect_vec();
    assert_eq!(runnable, [true, true, false, false]);
}

#[test]
fn too_many_combinations_are_refused() {
    let rows = (1..1100).map(|count| format!("system,{count} users,capacity\n")).join("");
    let found = read(&format!("object,description,att_class\n{rows}")).environments(true);
    assert_eq!((found.environments.len(), found.errors.last().unwrap().code.as_str()), (0, "too-large"));
}

#[test]
fn any_jumble_of_words_reads_back_from_its_table() {
    let mut random = fastrand::Rng::with_seed(7);
    let words =
        SENTENCES.split([' ', ';', '\n']).chain(["é", "=", "'", "0", "1e17", "/", "(", "-", "😀"]).collect_vec();
    for _ in 0..600 {
        let text = (0..random.usize(1..16)).map(|_| random.choice(&words).unwrap()).join(" ");
        let first = read(&format!("id,text\nA,\"x {text}\"\n"));
        assert_eq!(read(&first.to_csv()).to_csv(), first.to_csv());
    }
}

#[test]
fn the_commands_exit_by_what_they_find() {
    let folder = tempfile::tempdir().unwrap();
    let run = |command: &str, name: &str, text: &str| {
        let path = folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        let output =
            Command::new(env!("CARGO_BIN_EXE_loadsmith")).args(["requirements", command]).arg(path).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    let complete = "[workload]\nthink = '1s'\n[[requirement]]\nusers = 5\np95 = '2s'\ncpu = '70%'\n";
    assert_eq!(run("check", "l.toml", complete), (0, "requirements: 2, findings: 0\n".to_owned()));
    let (code, report) = run("check", "r.csv", "id,text\nA,Search shall be fast.\n");
    assert!(code == 1 && report.starts_with("unquantified: A (row 2): ") && report.contains("Ask: "), "{report}");
    assert_eq!(run("extract", "r.csv", TABLE), (0, read(TABLE).to_csv()));
    let (code, json) = run("environments", "r.csv", TABLE);
    assert_eq!((code, serde_json::from_str(&json).unwrap()), (0, read(TABLE).environments(false)));
    assert_eq!(run("check", "r.csv", "").0, 2);
}

#[test]
fn the_telescope_gives_the_papers_findings() {
    let Some(path) = shared("telescope.csv") else { return };
    let found = requirements_file::read(&path).unwrap();
    let (gaps, faults): (Vec<_>, Vec<_>) = codes(&found).into_iter().partition(|code| code.starts_with("missing"));
    let expected = "unquantified PR1, dangling PR5, unquantified PR6, unquantified PR7, ambiguous PR8, \
                    not-performance PR10, conflict PR8 PR9, incomplete PR1 PR8 PR9, incomplete PR5 PR6 PR7";
    assert_eq!((faults.join(", ").as_str(), gaps.len()), (expected, 7));
    let findings = found.check();
    assert_eq!(findings.iter().filter(|one| one.message.ends_with("no resource constraint")).count(), 5);
    assert!(findings.iter().any(|one| one.message.contains("? stations") && one.question.contains("other objects")));
    let runnable = outline(&found.environments(false)).into_iter().filter(|line| !line.ends_with("(blocked)"));
    assert_eq!(runnable.collect_vec(), ["[8 nodes] PR2 PR3 PR4", "[10 nodes] PR2 PR3 PR4"]);
}

/// The floor only guards against getting worse. Tuning on these sentences would spoil the figure.
#[test]
fn held_out_sentences_are_mostly_right() {
    let labelled = labels(include_str!("requirements-data/held-out.csv"), b';');
    let right = labelled.len() - misread(&labelled).len();
    println!("{right} of {} rows are right", labelled.len());
    assert!(right >= 50);
}

#[test]
fn shared_sentences_are_right_in_every_field() {
    let Some(path) = shared("sentences.csv") else { return };
    let labelled = labels(&std::fs::read_to_string(path).unwrap(), b',');
    let wrong = misread(&labelled);
    println!("{} of {} rows are right", labelled.len() - wrong.len(), labelled.len());
    assert!(wrong.len() * 20 <= labelled.len(), "{}", wrong.join("\n"));
}

#[test]
fn shared_promise_entries_are_told_apart() {
    let Some(path) = shared("promise.csv") else { return };
    let labelled = labels(&std::fs::read_to_string(path).unwrap(), b',');
    let rows = extract(&labelled).to_rows();
    let outcomes = rows
        .iter()
        .zip(&labelled)
        .map(|(row, label)| (row["category"] != "none", matches!(&*label["class"], "PE" | "SC")));
    let counts = outcomes.counts();
    let [found, extra, missed] =
        [(true, true), (true, false), (false, true)].map(|key| counts.get(&key).map_or(0.0, |n| *n as f64));
    let f1 = 2.0 * found / (2.0 * found + extra + missed);
    println!("F1 {f1:.3}: {found} found, {extra} wrongly found, {missed} missed");
    assert!(f1 >= 0.9);
}
