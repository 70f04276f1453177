"""The demo's agents: one script each, and a function that makes up a case for it."""

from waypost.demo.cases import aml, card_fraud, complaint, dispute, loan

SCRIPTS = {
    module.SCRIPT.agent: module.SCRIPT for module in (card_fraud, dispute, aml, complaint, loan)
}
