//! A run under a network condition: the users' proxies before it, and the comparison with the model after it.

use std::{fs::File, path::Path, sync::Arc, time::Duration};

use crate::{
    Error, Result, conditions,
    environment::Network,
    input::{LARGEST_DATA, read_text},
    jmeter::RESULTS_FILE,
    network::{self, Step, Wait},
    network_file::Saved,
    output::Folder,
    process,
    proxy::{Link, UserProxies},
    results::{Experience, Landings, Run, read_samples},
};

/// Where the plan finds the port that hands out proxies.
const PROPERTY: &str = "loadsmith.network";

pub struct Shaped {
    network: Network,
    wait: Wait,
    /// Or why there are no predictions.
    steps: Result<Vec<Step>>,
    proxies: UserProxies,
}

impl Shaped {
    pub async fn start(id: Option<&str>, folder: &Folder, plan: &Path) -> Result<Option<Self>> {
        let Some(id) = id else { return Ok(None) };
        let saved = Saved::read(&folder.root)?;
        let network = network::find(id, &saved.networks)?;
        if !read_text(plan, LARGEST_DATA)?.contains(PROPERTY) {
            return Err(Error::file("shape the traffic of", plan, "it does not ask for a proxy")
                .help("write it again with `loadsmith render --force`"));
        }
        let is_generated = network.timed().is_some() && !saved.steps.is_empty();
        let steps = if is_generated { Ok(saved.steps) } else { conditions::steps(folder, None) };
        let wait = Wait::under(network.condition)?;
        let link = Link {
            wait: Arc::new(move |random| Duration::from_secs_f64(wait.fit.draw_us(random) / 1e6)),
            bytes_per_second: (wait.bandwidth_mbps * 1e6 / 8.0) as u64,
        };
        process::allow_many_files();
        let proxies = UserProxies::start(link).await;
        let proxies = proxies.map_err(|cause| Error::input(format!("cannot start the network's proxy: {cause}")))?;
        Ok(Some(Self { network, wait, steps, proxies }))
    }

    pub fn announcement(&self) -> String {
        format!("Under network {}: {}; {}", self.network.id, self.network.condition, self.wait)
    }

    pub fn property(&self) -> (String, String) {
        (PROPERTY.to_owned(), self.proxies.port.to_string())
    }

    /// `folder` holds JMeter's files of the run.
    pub fn compare(&self, run: &mut Run, folder: &Path) {
        let landings = self.landings(&folder.join(RESULTS_FILE), run.statistics.left_out_seconds);
        let steps = self.steps.as_deref().unwrap_or_default();
        let experience =
            Experience::new(self.network.clone(), self.wait, steps, &run.statistics.transactions, landings);
        run.notices.extend(self.steps.as_ref().err().map(|error| format!("nothing is predicted: {error}")));
        if experience.missed_its_class() {
            let advice = "generate the conditions again, with a run without --network as --baseline";
            run.notices.push(format!("under 90% of the samples landed in the intended class; {advice}"));
        }
        run.network = Some(experience);
    }

    fn landings(&self, results: &Path, left_out_seconds: u64) -> Option<Landings> {
        let (aim, mut landings, mut origin) = (self.network.timed()?, Landings::default(), None);
        let read = read_samples(RESULTS_FILE, File::open(results).ok()?, |sample| {
            if sample.start.saturating_sub(*origin.get_or_insert(sample.start)) >= left_out_seconds * 1000 {
                landings.add(aim, sample);
            }
        });
        read.ok().map(|_| landings)
    }
}
