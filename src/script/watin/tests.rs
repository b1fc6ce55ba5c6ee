use itertools::Itertools;

use super::*;
use crate::script::{Choice, damaged};

fn tests(code: &str) -> Result<Vec<Test>> {
    Ok(read("a.cs", code)?.choose(&Choice::default())?.tests)
}

fn labels(test: &Test) -> String {
    test.commands.iter().map(Command::label).join("; ")
}

#[test]
fn the_recorders_bare_statements_are_a_test() {
    let code = r#"WatiN.Core.IE ie = new WatiN.Core.IE();
        TextField q = ie.Frame("top").TextField(Find.ByName("q")); // not used yet
        ie.GoTo("http://a.test/" + @"x""y");
        q.Value = "\u00e9\t\"${x}\\";
        Assert.That(ie.Title, Is.Equal("T"));"#;
    let test = tests(code).unwrap().remove(0);
    assert_eq!(labels(&test), "GoTo http://a.test/x\"y; Frame; Frame top; Value q; Frame; That");
    assert_eq!(test.commands[3].operation.templates()[1].as_literal(), Some("é\t\"${x}\\"));
}

#[test]
fn set_up_and_shared_methods_run_with_each_test() {
    let code = r#"namespace N { [TestFixture] class C {
        const string Site = "http://a.test"; IE browser;
        #region Life
        [SetUp] public void Up() { this.browser = new IE(Site); Settings.WaitForCompleteTimeOut = 9; }
        [TearDown] public void Down() { if (browser != null) browser.Dispose(); }
        #endregion
        void Press(string id) => browser.Button(id).Click();
        [Test] public void A() { Press("a"); }
        [Test, Ignore] public void Skipped() { while (true) {} }
        [NUnit.Framework.Test] public void B() { string n = browser.Span("n").Text; StringAssert.Contains(n, browser.Title); }
    } }"#;
    let [a, b] = &tests(code).unwrap()[..] else { panic!("expected two tests") };
    assert_eq!([labels(a), labels(b)], ["GoTo http://a.test; Click a", "GoTo http://a.test; read n; Contains"]);
    assert_eq!((a.commands[1].module.as_deref(), a.commands[1].number), (Some("Press"), 7));
}

#[test]
fn anything_else_is_refused_with_its_line() {
    let refusal = |line: &str| {
        let error = tests(&format!("var ie = new IE();\n{line}")).unwrap_err();
        assert!(error.message.contains("valid C#") || error.help.unwrap().contains("-- COMMAND"));
        error.message.replace("a.cs, line 2: ", "").replace(" cannot be replayed", "")
    };
    assert_eq!(refusal("foreach (var link in ie.Links) link.Click();"), "`foreach`");
    assert_eq!(refusal("if (ie.Link(\"a\").Exists) ie.Back();"), "`if`");
    assert_eq!(refusal("ie.Page<LoginPage>().SignIn();"), "this use of `Page<LoginPage>`");
    assert_eq!(refusal("var second = new IE();"), "a second browser");
    assert_eq!(refusal("bool seen = ie.ContainsText(\"a\"); ie.Back(); Assert.IsTrue(seen);"), "this use of `IsTrue`");
    assert_eq!(refusal("ie.GoTo(;"), "this is not valid C#");
    assert!(refusal(&format!("var a = {}1{};", "(".repeat(5000), ")".repeat(5000))).contains("levels deep"));
    assert_eq!(refusal(&format!("var a = \"a\"; {}", "a = a + a;".repeat(60))), "this binary expression");
    assert!(tests("class C { void Main() { Main(); } }").unwrap_err().message.contains("levels deep"));
}

#[test]
fn damaged_files_never_panic() {
    let whole = include_str!("../../../samples/shop/Journey.cs");
    let refused = damaged(whole, "\"(){};.\\é@\n", 3).filter(|code| tests(code).is_err()).count();
    assert!((100..300).contains(&refused), "{refused}");
}
