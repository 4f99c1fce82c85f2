"""Reading pages and sending their forms as a browser would, without one."""

import re
from urllib.parse import urlencode

from bs4 import BeautifulSoup

SAME_SITE = {"Sec-Fetch-Site": "same-origin"}


class Page:
    def __init__(self, http, response):
        self.http, self.response, self.status = http, response, response.status_code
        self.html = BeautifulSoup(re.sub("</?mark>", "", response.text), "html.parser")

    @property
    def text(self):
        return " ".join(self.html.main.get_text(" ").split())

    def texts(self, selector):
        return [" ".join(each.get_text(" ").split()) for each in self.html.select(selector)]

    def follow(self, text="", selector="main a"):
        link = next(a for a in self.html.select(selector) if text in a.get_text())
        return Page(self.http, self.http.get(link["href"]))

    def submit(self, button, **typed):
        (form,) = {b.find_parent("form") for b in self.html("button") if b.text.strip() == button}
        fields = {}
        for each in form.select("input[name]:not([type=checkbox]), textarea"):
            text = "\r\n".join(re.split("\r\n?|\n", each.text.removeprefix("\n")))
            fields[each["name"]] = each.get("value", text)
        assert set(typed) <= {each["name"] for each in form.select("[name]")}
        if form.get("method") != "post":
            return Page(self.http, self.http.get(form["action"], params=fields | typed))
        sent = self.http.post(form["action"], data=fields | typed, headers=SAME_SITE)
        return Page(self.http, sent)


class Site:
    def __init__(self, http, root=""):
        self.http, self.root = http, root

    def __call__(self, path="/", **params):
        query = f"?{urlencode(params, doseq=True)}" if params else ""
        return Page(self.http, self.http.get(self.root + path + query))

    def crawl(self):
        """Every page and download that links lead to, by its URL."""
        waiting, found = [self.root + "/"], {}
        while waiting:
            if (url := waiting.pop()) not in found:
                found[url] = response = self.http.get(url)
                if "html" in response.headers["content-type"]:
                    links = Page(self.http, response).html.select("a[href^='/']")
                    waiting += [a["href"] for a in links if "checkpoint=" not in url]
        return found
