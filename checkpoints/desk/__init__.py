"""The reviewer's pages: the queue, a review and an action."""
