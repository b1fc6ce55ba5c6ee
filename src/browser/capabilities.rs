//! What a new browser is told, so that it uses the proxy and has no traffic of its own.

use std::path::Path;

use fantoccini::wd::Capabilities;
use serde_json::{Value, json};

use super::{Kind, PAGE_LOAD_TIMEOUT};
use crate::{
    process,
    proxy::{Proxy, REFUSED_HOST},
};

const SWITCHES: &[&str] = &[
    "--disable-quic",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-dev-shm-usage",
    "--disable-smooth-scrolling",
    "--mute-audio",
    "--proxy-bypass-list=<-loopback>",
];

/// A suite's own switches that would take its traffic past the proxy.
const OVERRULED: [&str; 4] = ["proxy-server", "proxy-bypass-list", "proxy-pac-url", "no-proxy-server"];

const DISABLED_FEATURES: &[&str] = &[
    // These send requests of their own.
    "AutofillServerCommunication",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "MediaRouter",
    "Translate",
    "HttpsUpgrades",
    // These render an address bar that nobody sees, or set up a new frame for each page: a fifth of a replay's time.
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "PreloadTopChromeWebUI",
    "InitialWebUI",
    "SpareRendererForSitePerProcess",
    "RenderDocument",
    // This holds a page's work back after each click or key, until it has painted.
    "DeferRendererTasksAfterInput",
];

pub struct Wishes<'a> {
    pub kind: Kind,
    pub proxy: &'a Proxy,
    pub binary: Option<&'a Path>,
    pub is_visible: bool,
    /// Whether loadsmith started the driver.
    pub is_own: bool,
    /// Whether the browser runs on this machine.
    pub is_local: bool,
}

impl Wishes<'_> {
    /// For loadsmith's own runner.
    pub fn for_replay(&self, (width, height): (u32, u32)) -> Capabilities {
        let options = match self.kind {
            Kind::Firefox => json!({ "args": [format!("--width={width}"), format!("--height={height}")] }),
            Kind::Chrome | Kind::Edge => {
                let mut switches = vec![format!("--window-size={width},{height}"), "--disable-extensions".to_owned()];
                // Over a pipe, the browser ends with its driver and opens no port.
                switches.extend(self.is_own.then(|| "--remote-debugging-pipe".to_owned()));
                json!({ "args": switches, "prefs": { "download_restrictions": 3 } })
            }
        };
        self.added_to(Capabilities::from_iter([
            ("browserName".to_owned(), json!(self.kind.traits().browser_name)),
            (self.kind.traits().options.to_owned(), options),
            ("unhandledPromptBehavior".to_owned(), json!("ignore")),
            ("timeouts".to_owned(), json!({ "pageLoad": PAGE_LOAD_TIMEOUT.as_millis() })),
        ]))
    }

    pub fn added_to(&self, mut capabilities: Capabilities) -> Capabilities {
        capabilities.remove("proxy");
        let key = self.kind.traits().options;
        let mut options = object(capabilities.remove(key));
        let given = options.get("args").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        let given = given.map(str::to_owned).collect();
        let (switches, preferences) = match self.kind {
            Kind::Firefox => {
                // Firefox has no other way to trust an authority without a profile made for it.
                capabilities.insert("acceptInsecureCerts".to_owned(), true.into());
                self.of_firefox(given)
            }
            Kind::Chrome | Kind::Edge => self.of_chromium(given),
        };
        let mut all_preferences = object(options.remove("prefs"));
        all_preferences.extend(object(Some(preferences)));
        options.extend([("args".to_owned(), switches.into()), ("prefs".to_owned(), all_preferences.into())]);
        if let Some(binary) =
            self.binary.filter(|_| options.get("binary").and_then(Value::as_str).is_none_or(str::is_empty))
        {
            options.insert("binary".to_owned(), binary.to_string_lossy().into());
        }
        capabilities.insert(key.to_owned(), options.into());
        capabilities
    }

    fn of_chromium(&self, mut switches: Vec<String>) -> (Vec<String>, Value) {
        let mut disabled = DISABLED_FEATURES.join(",");
        switches.retain(|switch| {
            let (name, value) = switch.split_once('=').unwrap_or((switch, ""));
            let name = name.trim_start_matches('-');
            if name == "disable-features" {
                disabled = format!("{disabled},{value}");
            }
            name != "disable-features" && !OVERRULED.contains(&name)
        });
        if !self.is_visible && !switches.iter().any(|switch| switch.contains("headless")) {
            switches.push("--headless".to_owned());
        }
        switches.extend((!self.is_visible).then(|| "--disable-gpu".to_owned()));
        switches.extend((self.is_local && process::is_root()).then(|| "--no-sandbox".to_owned()));
        switches.extend(SWITCHES.iter().map(ToString::to_string));
        switches.extend([
            format!("--proxy-server=http://{}", self.proxy.address),
            // Unlike acceptInsecureCerts, this leaves the browser's cache on.
            format!("--ignore-certificate-errors-spki-list={}", self.proxy.key_fingerprint),
            format!("--disable-features={disabled}"),
            format!("--component-updater=url-source=http://{REFUSED_HOST}/"),
            format!("--gaia-url=http://{REFUSED_HOST}/"),
        ]);
        let preferences = json!({
            "autofill.profile_enabled": false,
            "autofill.credit_card_enabled": false,
            "credentials_enable_service": false,
            "profile.password_manager_leak_detection": false,
            "spellcheck.dictionaries": [],
            "spellcheck.dictionary": "",
            "net.network_prediction_options": 2,
        });
        (switches, preferences)
    }

    fn of_firefox(&self, mut switches: Vec<String>) -> (Vec<String>, Value) {
        switches.extend((!self.is_visible).then(|| "-headless".to_owned()));
        let (host, port) = (self.proxy.address.ip().to_string(), self.proxy.address.port());
        let preferences = json!({
            "network.proxy.type": 1,
            "network.proxy.http": host,
            "network.proxy.http_port": port,
            "network.proxy.ssl": host,
            "network.proxy.ssl_port": port,
            "network.proxy.no_proxies_on": "",
            "network.proxy.allow_hijacking_localhost": true,
            "network.proxy.failover_direct": false,
            "network.proxy.allow_bypass": false,
            "network.http.http3.enable": false,
            "network.prefetch-next": false,
            "network.captive-portal-service.enabled": false,
            "network.connectivity-service.enabled": false,
            "dom.security.https_first": false,
            "dom.push.connection.enabled": false,
            "media.gmp-manager.updateEnabled": false,
            "extensions.systemAddon.update.enabled": false,
            "browser.safebrowsing.provider.mozilla.updateURL": "",
            "services.settings.server": format!("http://{REFUSED_HOST}/v1"),
        });
        (switches, preferences)
    }
}

fn object(value: Option<Value>) -> Capabilities {
    if let Some(Value::Object(members)) = value { members } else { Capabilities::new() }
}
