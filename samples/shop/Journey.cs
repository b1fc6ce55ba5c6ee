using System.Text.RegularExpressions;
using NUnit.Framework;
using WatiN.Core;

namespace SampleShop
{
    [TestFixture, RequiresSTA]
    public class Journey
    {
        private const string Shop = "http://127.0.0.1:18200";

        [Test]
        public void OrderAKettle()
        {
            using (var browser = new IE(Shop + "/"))
            {
                browser.TextField("username").TypeText("user01");
                browser.TextField(Find.ByLabelText("Password")).TypeText("Maple1river");
                browser.Form("login").Button(Find.First()).Click();
                Assert.AreEqual("user01", browser.Span("user").Text);

                browser.TextField(Find.ByName("q")).TypeText("copper");
                browser.Button(Find.ByText("Search")).Click();
                browser.Link(Find.ByText("Copper kettle")).Click();
                browser.Button("add").Click();
                browser.WaitUntilContainsText("Copper kettle is in your cart");
                browser.Link(Find.ByUrl(new Regex("/carts"))).Click();

                TextField address = browser.TextField("address");
                address.TypeText("12 Mill Lane");
                browser.SelectList("delivery").Select("express");
                browser.Button(Find.ByText("Order") && !Find.ById("add")).Click();
                Assert.IsTrue(browser.ContainsText("12 Mill Lane"), "the order has no address");

                browser.TextField("message").TypeText("Leave it at the door");
                browser.Form("contact").Button(Find.Any).Click();
                Assert.That(browser.ListItem(Find.ByClass("message")).Text, Is.EqualTo("Leave it at the door"));

                browser.Form("logout").Button(Find.Any).Click();
                StringAssert.Contains("Sign in", browser.Title);
            }
        }
    }
}
