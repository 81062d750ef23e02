"""The console's pages over plain HTTP: their words, links and forms, and sending a form as a browser would."""

from collections import defaultdict
from html.parser import HTMLParser
from urllib.parse import urlencode

_FORM = {"Content-Type": "application/x-www-form-urlencoded"}


class Sheet(HTMLParser):
    def __init__(self, api, url, status=200):
        super().__init__()
        self.api = api
        self.links = defaultdict(list)
        """By their words."""
        self.forms = {}
        """The address and hidden fields of each, by the words of the button that sends it."""
        self._texts, self._opened, self._form = [], {}, None
        response = api.get(url.partition("#")[0])
        assert response.status == status, response.text
        self.feed(response.text)
        self.words = self._words_from(0)

    def handle_starttag(self, tag, attrs):
        its = dict(attrs)
        self._opened[tag] = its, len(self._texts)
        if tag == "form":
            self._form = its.get("action"), {}
        elif tag == "input" and its.get("type") == "hidden":
            self._form[1][its["name"]] = its["value"]

    def handle_endtag(self, tag):
        if tag in ("a", "button"):
            its, start = self._opened[tag]
            if tag == "a":
                self.links[self._words_from(start)].append(its["href"])
            elif its.get("type") != "button":
                self.forms.setdefault(self._words_from(start), self._form)

    def handle_data(self, data):
        self._texts.append(data)

    def _words_from(self, start):
        return " ".join(" ".join(self._texts[start:]).split())

    def follow(self, words, place=0):
        return Sheet(self.api, self.links[words][place])

    def send(self, button, **fields):
        action, hidden = self.forms[button]
        return self.api.post(action, urlencode(hidden | fields, doseq=True), headers=_FORM)

    def press(self, button, **fields):
        """Where it leads."""
        response = self.send(button, **fields)
        assert response.status == 303, response.text
        return response.headers["location"]
