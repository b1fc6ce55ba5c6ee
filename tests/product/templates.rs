//! The user's own templates.

use crate::support::Work;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/templates");

fn folder() -> Work {
    let work = Work::new();
    work.write("out/session.json", include_str!("../formats/session-1.json"));
    work
}

#[test]
fn the_sample_adds_a_target() {
    let work = folder();
    work.loadsmith(&["render", "out", "--templates", SAMPLE, "--target", "url-list"]).exits(0);

    let list = work.read("out/url-list/ORDER_A_KETTLE.txt");
    let urls: Vec<_> = list.lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(
        urls,
        ["icon.svg", "logo.svg", "shop.css", "shop.js"].map(|name| format!("http://127.0.0.1:18200/static/{name}"))
    );
}

#[test]
fn one_template_is_replaced_and_the_folder_is_remembered() {
    let work = folder();
    work.write("mine/jmeter/think.tera", "<!-- no pause after {{ action.name | xml }} -->\n");
    work.loadsmith(&["render", "out", "--templates", "mine"]).exits(0);
    work.loadsmith(&["render", "out"]).exits(0);

    let plan = work.read("out/jmeter/plan.jmx");
    assert!(plan.contains("<!-- no pause after Place order -->") && !plan.contains("UniformRandomTimer"));
}

#[test]
fn templates_with_windows_line_ends_give_the_same_scripts() {
    let work = folder();
    work.write("out/data/users.csv", "username,password,address,message,q\nuser01,secret,Street 1,Hello,kettle\n");
    let render = ["render", "out", "--target", "jmeter,locust,opensta"];
    work.loadsmith(&render).exits(0);
    let scripts = || work.files("out", &["manifest.json"]);
    let before = scripts();
    for (path, text) in work.files(concat!(env!("CARGO_MANIFEST_DIR"), "/templates"), &["__pycache__"]) {
        work.write(&format!("mine/{}", path.display()), String::from_utf8(text).unwrap().replace('\n', "\r\n"));
    }

    work.loadsmith(&[&render[..], &["--templates", "mine"]].concat()).exits(0);

    assert!(scripts() == before);
}

#[test]
fn a_template_error_names_its_file_and_line_and_changes_nothing() {
    let work = folder();
    work.loadsmith(&["render", "out"]).exits(0);
    let before = work.files("out", &[]);
    for mistake in ["{{ action.nam }}", "{{ action.name | shout }}", "{% if %}"] {
        work.write("mine/jmeter/think.tera", format!("{{% if true %}}\nfine\n{{% endif %}}\n{mistake}\n"));
        work.loadsmith(&["render", "out", "--templates", "mine"]).exits(2).says("jmeter/think.tera:4:");
    }
    assert!(work.files("out", &[]) == before);
}
