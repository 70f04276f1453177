"""Say what an erasure, a hold, a release or a retention will do, from the queries that it uses."""
