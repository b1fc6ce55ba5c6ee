//! Windows, frames, and waiting for a new page.

use std::time::Duration;

use fantoccini::wd::WindowHandle;
use serde_json::Value;

use super::{
    page::{Setback, retry},
    runner::Runner,
    target::Target,
};
use crate::script::{Command, Dialogs, Frame, Operation, Window};

/// What tells one document from the next, and nothing while it loads.
const DOCUMENT: &str = "return document.readyState === 'complete' ? performance.timeOrigin : null";

pub struct Windows {
    size: (u32, u32),
    /// In the order in which they were first seen, as drivers promise no order.
    known: Vec<WindowHandle>,
    /// The document before the latest interaction, where the script waits for pages.
    left: Value,
}

impl Windows {
    pub fn new(size: (u32, u32)) -> Self {
        Self { size, known: Vec::new(), left: Value::Null }
    }
}

impl Runner<'_> {
    /// Notes what the command may change.
    pub async fn before_interacting(&mut self, command: &Command) -> Result<(), Setback> {
        if command.opens_window.is_some() {
            self.open_windows().await?;
        }
        if command.operation.interacts() && self.answers.dialogs == Dialogs::Accept {
            self.windows.left =
                self.client.execute("return performance.timeOrigin", Vec::new()).await.unwrap_or_default();
        }
        Ok(())
    }

    pub async fn store_new_window(&mut self, variable: &str, limit: Duration) -> Result<(), Setback> {
        let count = self.windows.known.len();
        let handle = retry(limit.max(self.wait), async || {
            self.open_windows().await?;
            self.windows.known.get(count).cloned().ok_or_else(|| Setback::Passing("no window has opened".to_owned()))
        });
        let handle = String::from(handle.await?);
        self.variables.store_from_page(variable, handle.into());
        Ok(())
    }

    pub async fn move_between_pages(&mut self, operation: &Operation, target: Option<&Target>) -> Result<(), Setback> {
        let (client, wait) = (self.client, self.wait);
        match operation {
            &Operation::Resize { width, height } if self.windows.size != (width, height) => {
                self.windows.size = (width, height);
                client.set_window_size(width, height).await?;
            }
            Operation::OpenWindow { url, name } => {
                self.open_windows().await?;
                let url = if url.0.is_empty() { String::new() } else { self.address(url)?.into() };
                client.execute("open(...arguments)", vec![url.into(), self.variables.text(name).into()]).await?;
                self.traffic.expect_activity();
            }
            Operation::CloseWindow => {
                self.open_windows().await?;
                client.close_window().await?;
            }
            Operation::SelectFrame(frame) => retry(wait, async || self.select_frame(frame, target).await).await?,
            Operation::SelectWindow(window) => retry(wait, async || self.select_window(window).await).await?,
            Operation::AwaitWindow(window, limit) => {
                let current = client.window().await?;
                retry(limit.unwrap_or(wait), async || self.select_window(window).await).await?;
                client.switch_to_window(current).await?;
            }
            Operation::AwaitPage(limit) => {
                let is_new = async || match client.execute(DOCUMENT, Vec::new()).await? {
                    now if now.is_null() || now == self.windows.left => {
                        Err(Setback::Passing("no new page has loaded".to_owned()))
                    }
                    _ => Ok(()),
                };
                retry(limit.unwrap_or(wait), is_new).await?;
            }
            _ => {}
        }
        Ok(())
    }

    async fn select_frame(&self, frame: &Frame, target: Option<&Target>) -> Result<(), Setback> {
        match (frame, target) {
            (_, Some(target)) => target.find(self.client).await?.enter_frame().await?,
            (Frame::Parent, _) => self.client.enter_parent_frame().await?,
            (Frame::Index(index), _) => self.client.enter_frame(*index).await?,
            _ => self.client.switch_to_window(self.client.window().await?).await?,
        }
        Ok(())
    }

    /// Also notes those that are new.
    async fn open_windows(&mut self) -> Result<Vec<WindowHandle>, Setback> {
        let open = self.client.windows().await?;
        let current = if self.windows.known.is_empty() { self.client.window().await.ok() } else { None };
        for handle in current.iter().chain(&open) {
            if !self.windows.known.contains(handle) {
                self.windows.known.push(handle.clone());
            }
        }
        Ok(open)
    }

    async fn select_window(&mut self, window: &Window) -> Result<(), Setback> {
        let open = self.open_windows().await?;
        let known = self.windows.known.iter().enumerate().filter(|(_, handle)| open.contains(handle));
        for (number, handle) in known.rev() {
            let may_be_meant = match window {
                Window::Handle(wanted) => String::from(handle.clone()) == self.variables.text(wanted),
                Window::Number(wanted) => number == *wanted,
                Window::Popup => number > 0,
                Window::Called(_) => true,
            };
            if !may_be_meant {
                continue;
            }
            self.client.switch_to_window(handle.clone()).await?;
            let Window::Called(name) = window else { return Ok(()) };
            let is_called = "return [window.name, document.title].includes(arguments[0])";
            if self.client.execute(is_called, vec![self.variables.text(name).into()]).await? == true {
                return Ok(());
            }
        }
        Err(Setback::Passing("there is no such window".to_owned()))
    }
}
