"""The demo's agents: one script each, and a function that makes up a case for it."""

from waypost.demo.cases import aml, card_fraud, complaint, dispute, loan

RETAIL = (card_fraud.SCRIPT, dispute.SCRIPT, aml.SCRIPT, complaint.SCRIPT)
LENDING = (loan.SCRIPT, loan.PILOT)
SCRIPTS = {script.agent: script for script in (*RETAIL, *LENDING)}
