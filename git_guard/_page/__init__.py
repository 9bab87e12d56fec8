"""The page that `git guard review` serves. No hook imports this."""
