//! What is added to a copy of the plan, so that its engines take their share of the load and follow loadsmith.

use base64::{Engine, prelude::BASE64_STANDARD};
use htmlize::escape_text;
use itertools::Itertools;

use super::channel::{Channel, NAP, PATIENCE};

/// JMeter sets it on a remote engine, to the name by which the client knows it.
const OWN_NAME: &str = "${__P(__jm.D_TG)}";
/// Only on a remote engine is the data in a folder that the run made.
const CLEAN_UP: &str =
    "new('org.apache.commons.io.FileUtils').deleteQuietly(new('java.io.File', vars.get('plan.data')).getParentFile());";

pub struct Harness<'a> {
    pub channel: &'a Channel,
    /// How many thread groups the plan has.
    pub cases: usize,
    /// Empty for a run on this machine.
    pub engines: &'a [Share],
    pub common_files: &'a [File],
    pub notes_rows: bool,
    pub is_steered: bool,
}

/// What one remote engine gets.
pub struct Share {
    pub host: String,
    /// They replace variables of the plan. All shares have the same names.
    pub variables: Vec<(String, String)>,
    pub files: Vec<File>,
}

pub struct File {
    /// Below the output folder.
    pub path: String,
    pub content: Vec<u8>,
}

impl Harness<'_> {
    pub fn elements(&self) -> String {
        let join = [(include_str!("join.jexl"), self.packed_files()), (include_str!("withdraw.jexl"), String::new())];
        let follow = [include_str!("report.jexl"), include_str!("obey.jexl")].map(|script| (script, String::new()));
        [self.variables(), self.group("SetupThreadGroup", 1, &join), self.group("ThreadGroup", -1, &follow)].concat()
    }

    fn variables(&self) -> String {
        let mut tables = Vec::new();
        let mut own = vec![("plan.engine".to_owned(), "0".to_owned())];
        if let Some(first) = self.engines.first() {
            let folder = uuid::Uuid::new_v4().simple();
            for (number, Share { host, variables, .. }) in self.engines.iter().enumerate() {
                let data = format!("${{__P(java.io.tmpdir)}}/loadsmith-{folder}-{number}/data");
                let all = [("plan.engine".to_owned(), number.to_string()), ("plan.data".to_owned(), data)];
                tables
                    .extend(all.iter().chain(variables).map(|(name, value)| (format!("{name}@{host}"), value.clone())));
            }
            let names = ["plan.engine", "plan.data"].into_iter().chain(first.variables.iter().map(|(name, _)| &**name));
            own = names.map(|name| (name.to_owned(), format!("${{__V({name}@{OWN_NAME})}}"))).collect();
        }
        if self.notes_rows {
            let script = format!("${{helper.once}}{}", self.filled(include_str!("note_row.jexl")));
            own.push(("helper.once".to_owned(), script));
        }
        own.extend(self.is_steered.then(|| ("plan.thinks_after_failure".to_owned(), "true".to_owned())));
        // A variable can read only those of earlier elements.
        [tables, own].map(|variables| arguments(&variables)).concat()
    }

    fn packed_files(&self) -> String {
        let own = self.engines.iter().enumerate().map(|(number, share)| (number.to_string(), &share.files[..]));
        let pack = |(engine, files): (String, &[File])| {
            let encoded = |file: &File| [file.path.as_bytes(), &file.content].map(|it| BASE64_STANDARD.encode(it));
            files.iter().map(|file| format!("{engine}:{}", encoded(file).join(":"))).collect_vec()
        };
        own.chain([("all".to_owned(), self.common_files)]).flat_map(pack).join(" ")
    }

    fn filled(&self, script: &str) -> String {
        let Channel { address, key, .. } = self.channel;
        let values = [
            ("@ASK@", include_str!("ask.jexl").to_owned()),
            ("@CLEAN_UP@", if self.engines.is_empty() { "" } else { CLEAN_UP }.to_owned()),
            ("@HOST@", address.ip().to_string()),
            ("@PORT@", address.port().to_string()),
            ("@KEY@", key.clone()),
            ("@CASES@", self.cases.to_string()),
            ("@IS_REMOTE@", (!self.engines.is_empty()).to_string()),
            ("@NAP_MS@", NAP.as_millis().to_string()),
            ("@PATIENCE_MS@", PATIENCE.as_millis().to_string()),
        ];
        values.iter().fold(script.to_owned(), |script, (mark, value)| script.replace(mark, value))
    }

    /// One thread that runs scripts, each with its parameters, and takes no sample.
    fn group(&self, kind: &str, loops: i32, scripts: &[(&str, String)]) -> String {
        let step = |(script, parameters): &(&str, String)| {
            format!(
                r#"<TestAction guiclass="TestActionGui" testclass="TestAction" testname="Control">
  <intProp name="ActionProcessor.action">1</intProp><stringProp name="ActionProcessor.duration">0</stringProp>
</TestAction><hashTree>{}</hashTree>"#,
                script_element("PreProcessor", "Control", parameters, &self.filled(script))
            )
        };
        format!(
            r#"<{kind} guiclass="{kind}Gui" testclass="{kind}" testname="loadsmith">
  <stringProp name="ThreadGroup.num_threads">1</stringProp>
  <stringProp name="ThreadGroup.on_sample_error">continue</stringProp>
  <elementProp name="ThreadGroup.main_controller" elementType="LoopController" guiclass="LoopControlPanel">
    <stringProp name="LoopController.loops">{loops}</stringProp>
    <boolProp name="LoopController.continue_forever">false</boolProp>
  </elementProp>
</{kind}><hashTree>{}</hashTree>"#,
            scripts.iter().map(step).join("")
        )
    }
}

pub(super) fn script_element(kind: &str, name: &str, parameters: &str, script: &str) -> String {
    format!(
        r#"<JSR223{kind} guiclass="TestBeanGUI" testclass="JSR223{kind}" testname="{name}">
  <stringProp name="scriptLanguage">jexl2</stringProp>
  <stringProp name="cacheKey">true</stringProp>
  <stringProp name="parameters">{parameters}</stringProp>
  <stringProp name="script">{}</stringProp>
</JSR223{kind}><hashTree/>"#,
        escape_text(script)
    )
}

fn arguments(variables: &[(String, String)]) -> String {
    let variable = |(name, value): &(String, String)| {
        format!(
            r#"<elementProp name="{name}" elementType="Argument"><stringProp name="Argument.name">{name}</stringProp>
<stringProp name="Argument.value">{}</stringProp></elementProp>"#,
            escape_text(value)
        )
    };
    format!(
        r#"<Arguments guiclass="ArgumentsPanel" testclass="Arguments" testname="This run">
<collectionProp name="Arguments.arguments">{}</collectionProp></Arguments><hashTree/>"#,
        variables.iter().map(variable).join("\n")
    )
}
