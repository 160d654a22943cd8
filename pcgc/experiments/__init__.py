"""What reports and evaluations share: the codecs' trials, a resumable runner with its store, charts and page parts."""
