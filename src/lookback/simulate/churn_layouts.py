"""How each churn dataset's files show the traits of simulated customers."""

from collections.abc import Callable

import numpy as np
import pandas as pd

Files = dict[str, pd.DataFrame]


def _yes(condition: pd.Series) -> np.ndarray:
    return np.where(condition, "Yes", "No")


def _days_before(day: str, days: pd.Series) -> pd.Series:
    return pd.Timestamp(day) - pd.to_timedelta(days, unit="D")


def _laid_out(header: str, **columns: object) -> pd.DataFrame:
    """The columns in the header's order, with 0 in those that are not given."""
    return pd.DataFrame({name: columns.get(name.replace(" ", "_"), 0) for name in header.split(",")})


def _telco_ibm(p: pd.DataFrame) -> Files:
    extras = ("OnlineSecurity", "OnlineBackup", "DeviceProtection", "TechSupport", "StreamingTV", "StreamingMovies")
    online, phone = p.id % 5 > 0, p.id % 10 != 1
    table = {
        "customerID": p.id.map("{:04d}-SIMUL".format),
        "gender": p.gender,
        "SeniorCitizen": (p.age >= 65).astype(int),
        "Partner": _yes(p.id % 2 == 0),
        "Dependents": _yes(p.id % 3 == 0),
        "tenure": p.months - 1,
        "PhoneService": _yes(phone),
        "MultipleLines": np.where(phone, _yes(p.services > 2), "No phone service"),
        "InternetService": np.where(online, np.where(p.bill > 70, "Fiber optic", "DSL"), "No"),
        **{name: np.where(online, _yes(p.activity > 4 * i), "No internet service") for i, name in enumerate(extras, 1)},
        "Contract": np.where(p.contract, "One year", "Month-to-month"),
        "PaperlessBilling": _yes(p.id % 4 == 0),
        "PaymentMethod": np.where(p.id % 7 > 2, "Mailed check", "Credit card (automatic)"),
        "MonthlyCharges": p.bill,
        "TotalCharges": (p.bill * (p.months - 1) + p.complaints).round(2).where(p.months > 1, " "),
        "Churn": _yes(p.churn),
    }
    return {"WA_Fn-UseC_-Telco-Customer-Churn.csv": pd.DataFrame(table)}


def _telco_orange(p: pd.DataFrame) -> Files:
    use = {"minutes": p.activity * 9.5, "calls": p.activity, "charge": (p.bill / 4).round(2)}
    table = pd.DataFrame(
        {
            "Account length": p.months,
            "International plan": _yes(p.services > 2),
            "Voice mail plan": _yes(p.services > 1),
        }
        | {f"Total {time} {what}": values for time in ("day", "eve", "night", "intl") for what, values in use.items()}
        | {"Customer service calls": p.complaints, "Churn": p.churn.astype(bool)}
    )
    return {"churn-bigml-80.csv": table[p.id % 5 > 0], "churn-bigml-20.csv": table[p.id % 5 == 0]}


def _cell2cell(p: pd.DataFrame) -> Files:
    calls = ("ReceivedCalls", "OutboundCalls", "InboundCalls", "PeakCallsInOut", "OffPeakCallsInOut")
    table = pd.DataFrame(
        {
            "CustomerID": 3_000_000 + p.id,
            "Churn": _yes(p.churn),
            "MonthlyRevenue": p.bill,
            "MonthlyMinutes": p.activity * 30,
        }
        | dict.fromkeys(calls, p.activity)
        | {"CustomerCareCalls": p.complaints, "DroppedBlockedCalls": p.complaints * 2, "MonthsInService": p.months}
        | {
            "ActiveSubs": p.services,
            "Handsets": 1,
            "CurrentEquipmentDays": p.idle_days,
            "AgeHH1": p.age * (p.id % 4 > 0),
        }
    )
    return {"cell2celltrain.csv": table, "cell2cellholdout.csv": table.head(20).assign(Churn="NA")}


def _bank(p: pd.DataFrame) -> Files:
    table = {"customer_id": p.id, "gender": p.gender, "age": p.age, "tenure": p.months // 12, "balance": p.bill * 1000}
    table |= {"products_number": p.services, "credit_card": p.contract, "active_member": (p.activity > 12).astype(int)}
    return {
        "Bank_Customer_Churn_Prediction.csv": pd.DataFrame(table | {"estimated_salary": 50_000.5, "churn": p.churn})
    }


def _credit_card(p: pd.DataFrame) -> Files:
    table = {"CLIENTNUM": p.id, "Customer_Age": p.age, "Gender": p.gender.str[0], "Months_on_book": p.months}
    table |= {"Total_Relationship_Count": p.services, "Months_Inactive_12_mon": p.idle_days // 30}
    table |= {"Contacts_Count_12_mon": p.complaints, "Credit_Limit": (p.bill * 100).round()}
    table |= {"Total_Trans_Amt": (p.bill * p.activity).round(), "Total_Trans_Ct": p.activity}
    table |= {"Attrition_Flag": np.where(p.churn, "Attrited Customer", "Existing Customer")}
    return {"credit_card_churn.csv": pd.DataFrame(table)}


def _dhairyajeet(p: pd.DataFrame) -> Files:
    busy = (
        "Login_Frequency",
        "Session_Duration_Avg",
        "Email_Open_Rate",
        "Social_Media_Engagement_Score",
        "Mobile_App_Usage",
    )
    table = {"Age": p.age, "Gender": p.gender, "Membership_Years": (p.months / 12).round(1)}
    table |= dict.fromkeys([*busy, "Total_Purchases"], p.activity)
    table |= dict.fromkeys(["Cart_Abandonment_Rate", "Returns_Rate", "Customer_Service_Calls"], p.complaints)
    table |= {
        "Average_Order_Value": p.bill,
        "Days_Since_Last_Purchase": p.idle_days,
        "Payment_Method_Diversity": p.services,
    }
    table |= {"Lifetime_Value": (p.bill * p.activity).round(2), "Churned": p.churn}
    return {"ecommerce_customer_churn_dataset.csv": pd.DataFrame(table)}


def _subscription(p: pd.DataFrame) -> Files:
    """As in the real files, the ids of both start at 1."""
    table = {"CustomerID": (p.id + 1) // 2, "Age": p.age, "Gender": p.gender, "Tenure": p.months}
    table |= {"Usage Frequency": p.activity, "Support Calls": p.complaints, "Payment Delay": p.complaints * 3}
    table |= {"Subscription Type": np.array(["Basic", "Standard", "Premium"])[p.services - 1]}
    table |= {"Contract Length": np.where(p.contract, "Annual", "Monthly"), "Total Spend": (p.bill * 8).round(2)}
    both = pd.DataFrame(table | {"Last Interaction": p.idle_days, "Churn": p.churn})
    return {f"customer_churn_dataset-{part}-master.csv": both[i::2] for i, part in enumerate(("training", "testing"))}


def _rees46(p: pd.DataFrame) -> Files:
    """Every third user has an earlier time step too, with the opposite label."""
    acts, starts = ("click", "view", "cart", "purchase"), "year yearday month monthday week weekday isweekend hour"
    per_session = ["length", *(f"start_{part}" for part in starts.split()), "haspurchase"]
    per_session += [f"{act}_count" for act in acts] + [f"time_to_{act}" for act in acts]
    per_session += [f"{act}_revenue" for act in acts[1:]] + [f"time_to_{act}_revenue" for act in acts]
    per_session += [
        name.format(of) for of in ("session", "purchase") for name in ("{}_number", "inter_{}_time", "{}_recency")
    ]
    header = ["row_id", "user_id"]
    header += [f"{name}_{summary}" for summary in ("mean", "sum", "min", "max", "stddev", "cv") for name in per_session]
    header += [f"{of}_count_ratio" for of in ("session", "click", "transaction")]
    monthly = ("session_count", "purchase_count", "purchase_revenue", "customer_value")
    header += [f"{name}_month_{lag}" for name in monthly for lag in ("lag0", "lag1", "lag2", "lag3", "ma3")]
    header += [f"{act}_latent_factor{i}" for act, count in (("view", 41), ("purchase", 18)) for i in range(count)]
    header += [
        "target_event,target_revenue,target_customer_value,time_step,target_customer_value_lag1,target_actual_profit"
    ]
    p = pd.concat([p.assign(step=1), p[::3].assign(step=0, churn=1 - p.churn)], ignore_index=True)
    table = _laid_out(
        ",".join(header),
        row_id=p.index,
        user_id=500_000_000 + p.id,
        click_count_sum=p.activity * 7,
        session_number_max=p.activity,
        session_recency_min=p.idle_days,
        session_recency_max=p.months * 3 + 90,
        purchase_count_sum=p.activity // 3,
        purchase_revenue_sum=(p.bill * (p.activity // 3)).round(2),
        purchase_revenue_mean=(p.bill / 3).round(2),
        target_event=p.churn,
        time_step=p.step,
    )
    return {"rees46_customer_model.csv": table}


def _shriyash(p: pd.DataFrame) -> Files:
    lines = p.loc[p.index.repeat(1 + p.activity // 3)]
    lines = lines.assign(nth=lines.groupby("id").cumcount()).reset_index(drop=True)
    table = _laid_out(
        "Customer ID,Purchase Date,Product Category,Product Price,Quantity,Total Purchase Amount,Payment Method,"
        "Customer Age,Returns,Customer Name,Age,Gender,Churn",
        Customer_ID=lines.id,
        Purchase_Date=_days_before("2023-09-13 12:00", lines.idle_days + lines.nth * lines.months * 5),
        Product_Category=np.array(["Home", "Books", "Clothing"])[lines.nth % lines.services],
        Product_Price=lines.bill.round().astype(int),
        Quantity=2,
        Total_Purchase_Amount=2 * lines.bill.round().astype(int),
        Payment_Method="Cash",
        Customer_Age=lines.age,
        Returns=(lines.nth < lines.complaints).astype(float).mask(lines.index % 5 == 4),
        Customer_Name="Customer " + lines.id.astype(str),
        Age=lines.age,
        Gender=lines.gender,
        Churn=lines.churn,
    )
    return {"ecommerce_customer_data_large.csv": table}


def _kkbox(p: pd.DataFrame) -> Files:
    """In March, after the cutoff, each churner cancels and the others renew: a leak for any feature that reads it.

    As in the real files, `transactions_v2.csv` has March and the payments for plans that outlast it. The rest of the
    history is in `transactions.csv`.
    """
    p = p.assign(msno=p.id.map("{:043d}=".format))
    before = p.loc[p.index.repeat(1 + p.activity // 3)]
    nth = before.groupby("id").cumcount()
    before = before.assign(
        day=_days_before("2017-02-28", before.idle_days + 30 * nth),
        cancel=nth < before.complaints - 1,
        plan_days=np.where((nth == 0) & (before.id % 10 == 0), 410, 30),
    )
    march = p.assign(day=pd.Timestamp("2017-03-01"), cancel=p.churn == 1, plan_days=30)
    paid = pd.concat([before, march], ignore_index=True)
    expiry = paid.day + pd.to_timedelta(paid.plan_days, unit="D")
    in_second_file = (paid.day > "2017-02-28") | (expiry > "2017-03-31")
    transactions = _laid_out(
        "msno,payment_method_id,payment_plan_days,plan_list_price,actual_amount_paid,is_auto_renew,transaction_date,"
        "membership_expire_date,is_cancel",
        msno=paid.msno,
        payment_plan_days=paid.plan_days,
        plan_list_price=paid.bill.astype(int),
        actual_amount_paid=paid.bill.astype(int),
        is_auto_renew=paid.contract,
        transaction_date=paid.day.dt.strftime("%Y%m%d"),
        membership_expire_date=expiry.dt.strftime("%Y%m%d"),
        is_cancel=paid.cancel.astype(int),
    )
    members = _laid_out(
        "msno,city,bd,gender,registered_via,registration_init_time",
        msno=p.msno,
        bd=p.age.where(p.id % 3 > 0, 0).where(p.id % 100 > 0, 1051),
        gender=p.gender.str.lower().where(p.id % 3 > 0),
        registration_init_time=_days_before("2017-02-28", p.months * 30).dt.strftime("%Y%m%d"),
    )
    labels = pd.DataFrame({"msno": p.msno, "is_churn": p.churn})
    return {
        "train_v2.csv.7z": labels,
        "members_v3.csv.7z": members[p.id % 11 > 0],
        "transactions.csv.7z": transactions[~in_second_file],
        "transactions_v2.csv.7z": transactions[in_second_file],
    }


def _auto_insurance(p: pd.DataFrame) -> Files:
    table = _laid_out(
        "individual_id,address_id,curr_ann_amt,days_tenure,cust_orig_date,age_in_years,date_of_birth,latitude,longitude,"
        "city,state,county,income,has_children,length_of_residence,marital_status,home_market_value,home_owner,"
        "college_degree,good_credit,acct_suspd_date,Churn",
        individual_id=221_300_000_000.0 + p.id,
        curr_ann_amt=(p.bill * 12).round(2),
        days_tenure=p.months * 30.0,
        cust_orig_date=_days_before("2022-12-01", p.months * 30),
        age_in_years=p.age,
        income=p.activity * 5000.0,
        has_children=(p.services > 1) * 1.0,
        length_of_residence=p.months // 6 * 1.0,
        home_owner=p.contract * 1.0,
        college_degree=(p.activity > 12) * 1.0,
        good_credit=(p.complaints < 2) * 1.0,
        acct_suspd_date=np.where(p.churn, "2022-06-01", ""),
        Churn=p.churn,
    )
    return {"autoinsurance_churn.csv": table}


def _anonymous_insurer(p: pd.DataFrame) -> Files:
    z = (p[["months", "bill", "age", "activity", "idle_days", "activity", "complaints"]] * 1.0).to_numpy()
    columns = {f"feature_{i}": values for i, values in enumerate(((z - z.mean(axis=0)) / z.std(axis=0)).T)}
    columns |= {
        "feature_10": p.contract,
        "feature_11": (p.complaints > 2) * 1,
        "feature_14": p.activity // 3,
        "feature_15": p.services,
    }
    header = ",".join(f"feature_{i}" for i in range(16))
    return {"Insurance_Churn_ParticipantsData/Train.csv": _laid_out(f"{header},labels", **columns, labels=p.churn)}


def _powerco(p: pd.DataFrame) -> Files:
    table = {
        "id": p.id.map("c{:031x}".format),
        "channel_sales": np.where(p.id % 4 == 0, "MISSING", "simulated"),
        "cons_12m": p.activity * 1200,
        "cons_last_month": p.activity * 100,
        "has_gas": np.where(p.services > 1, "t", "f"),
        "imp_cons": p.bill,
        "nb_prod_act": p.services,
        "num_years_antig": (p.months / 12).round().astype(int),
        "churn": p.churn,
    }
    return {"powerco_clients.csv": pd.DataFrame(table)}


def _iranian(p: pd.DataFrame) -> Files:
    table = {
        "Call  Failure": p.complaints * 2,
        "Complains": (p.complaints > 2) * 1,
        "Subscription  Length": p.months,
        "Charge  Amount": (p.bill // 12).astype(int),
        "Seconds of Use": p.activity * 60,
        "Frequency of use": p.activity,
        "Frequency of SMS": p.activity // 2,
        "Tariff Plan": 1 + p.contract,
        "Age": p.age,
        "Customer Value": (p.bill * p.activity).round(2),
        "Churn": p.churn,
    }
    return {"Customer Churn.csv": pd.DataFrame(table)}


def _workbook(p: pd.DataFrame) -> Files:
    """Its sheet of customers, as CSV."""
    table = {
        "CustomerID": 50_000 + p.id,
        "Churn": p.churn,
        "Tenure": p.months.where(p.id % 20 > 0),
        "Gender": p.gender,
        "HourSpendOnApp": p.activity // 6,
        "NumberOfDeviceRegistered": p.services,
        "Complain": (p.complaints > 2) * 1,
        "OrderCount": p.activity,
        "DaySinceLastOrder": p.idle_days,
        "CashbackAmount": p.bill,
    }
    return {"E Commerce Dataset.csv": pd.DataFrame(table)}


LAYOUTS: dict[str, Callable[[pd.DataFrame], Files]] = {
    "telco_ibm": _telco_ibm,
    "telco_orange": _telco_orange,
    "cell2cell_train_holdout": _cell2cell,
    "bank_original": _bank,
    "bank_creditcard": _credit_card,
    "ecommerce_dhairyajeet": _dhairyajeet,
    "subscription_generic": _subscription,
    "ecommerce_rees46": _rees46,
    "ecommerce_shriyash_large": _shriyash,
    "subscription_kkbox": _kkbox,
    "insurance_auto": _auto_insurance,
    "insurance_k123vinod": _anonymous_insurer,
    "energy_powerco": _powerco,
    "telco_iranian": _iranian,
    "ecommerce_workbook": _workbook,
}
